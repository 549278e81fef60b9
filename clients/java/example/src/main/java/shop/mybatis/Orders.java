package shop.mybatis;

import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
class Orders {
    private final OrderMapper mapper;

    Orders(OrderMapper mapper) {
        this.mapper = mapper;
    }

    @PostMapping("/orders")
    long save(@RequestParam String item) {
        Order order = new Order();
        order.item = item;
        mapper.insert(order);
        return order.id;
    }
}
