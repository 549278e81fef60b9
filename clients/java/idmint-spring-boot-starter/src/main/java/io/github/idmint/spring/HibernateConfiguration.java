package io.github.idmint.spring;

import io.github.idmint.IdmintClient;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.orm.jpa.AbstractEntityManagerFactoryBean;

/** Hands the client to {@link HibernateGenerator}, in the settings of every entity manager factory. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = {"org.hibernate.generator.BeforeExecutionGenerator", "org.springframework.orm.jpa.AbstractEntityManagerFactoryBean"})
final class HibernateConfiguration {
    private HibernateConfiguration() { }

    @Bean
    static BeanPostProcessor idmintHibernateSettings(ObjectProvider<IdmintClient> client) {
        return new BeanPostProcessor() {
            @Override
            public Object postProcessBeforeInitialization(Object bean, String name) {
                if (bean instanceof AbstractEntityManagerFactoryBean factory) {
                    factory.getJpaPropertyMap().computeIfAbsent(HibernateGenerator.CLIENT, key -> client.getObject());
                }
                return bean;
            }
        };
    }
}
