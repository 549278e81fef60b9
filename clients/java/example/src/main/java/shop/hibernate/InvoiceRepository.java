package shop.hibernate;

import org.springframework.data.repository.CrudRepository;

interface InvoiceRepository extends CrudRepository<Invoice, String> { }
