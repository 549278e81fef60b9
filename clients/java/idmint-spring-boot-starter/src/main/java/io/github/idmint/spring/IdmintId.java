package io.github.idmint.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.hibernate.annotations.IdGeneratorType;

/**
 * Fills an entity's key from a sequence. In Hibernate it stands beside {@code @Id}, in place of
 * {@code @GeneratedValue}. In MyBatis-Plus it stands on the key's field or getter, and needs no Hibernate.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.FIELD, ElementType.METHOD})
@IdGeneratorType(HibernateGenerator.class)
public @interface IdmintId {
    /** Returns the name of the sequence. */
    String value();
}
