package shop.hibernate;

import io.github.idmint.spring.IdmintId;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;

@Entity
class Invoice {
    @Id
    @IdmintId("invoice")
    String id;
    String item;
}
