package shop.hibernate;

import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
class Invoices {
    private final InvoiceRepository repository;

    Invoices(InvoiceRepository repository) {
        this.repository = repository;
    }

    @PostMapping("/invoice")
    String save(@RequestParam String item) {
        Invoice invoice = new Invoice();
        invoice.item = item;
        return repository.save(invoice).id;
    }
}
