/**
 * Sets up an idmint client in Spring Boot, with health, and IDs for MyBatis-Plus and Hibernate.
 */
package io.github.idmint.spring;
