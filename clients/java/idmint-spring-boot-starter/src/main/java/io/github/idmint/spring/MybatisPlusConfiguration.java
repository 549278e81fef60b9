package io.github.idmint.spring;

import com.baomidou.mybatisplus.core.incrementer.IdentifierGenerator;
import io.github.idmint.IdmintClient;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Makes idmint the generator of MyBatis-Plus, unless the application has its own. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(IdentifierGenerator.class)
@ConditionalOnProperty(name = "idmint.mybatis-plus.enabled", matchIfMissing = true)
class MybatisPlusConfiguration {
    @Bean
    @ConditionalOnMissingBean
    IdentifierGenerator idmintIdentifierGenerator(IdmintClient client, IdmintProperties properties) {
        return new MybatisPlusGenerator(client, properties.mybatisPlus().sequence().strip());
    }
}
