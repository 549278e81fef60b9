package shop;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** A shop whose rows get their keys from idmint. */
@SpringBootApplication
public class Shop {
    /** Starts the shop. */
    public static void main(String[] args) {
        SpringApplication.run(Shop.class, args);
    }
}
