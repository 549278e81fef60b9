package io.github.idmint.spring;

import io.github.idmint.IdmintClient;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;

/** Makes the client from {@link IdmintProperties}, and adds the parts for the libraries that are present. */
@AutoConfiguration(beforeName = "com.baomidou.mybatisplus.autoconfigure.IdentifierGeneratorAutoConfiguration")
@EnableConfigurationProperties(IdmintProperties.class)
@Import({HealthConfiguration.class, HibernateConfiguration.class, MybatisPlusConfiguration.class})
public class IdmintAutoConfiguration {
    @Bean
    @ConditionalOnMissingBean
    IdmintClient idmintClient(IdmintProperties properties) {
        if (properties.servers().isEmpty()) {
            throw new IllegalStateException("the property idmint.servers is not set: give the servers' URLs, such as http://127.0.0.1:8470");
        }
        IdmintClient.Builder builder = IdmintClient.builder(properties.servers().toArray(String[]::new))
                .token(properties.token())
                .timeout(properties.timeout());
        if (properties.buffer() != null) {
            builder.buffer(properties.buffer());
        }
        return builder.build();
    }
}
