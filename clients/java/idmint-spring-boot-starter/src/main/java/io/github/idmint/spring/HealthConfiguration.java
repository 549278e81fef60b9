package io.github.idmint.spring;

import io.github.idmint.IdmintClient;
import io.github.idmint.ServerHealth;
import java.util.List;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Reports idmint as up while one of its servers can issue. Spring Boot 3 and 4 have their own types for that. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnProperty(name = "management.health.idmint.enabled", matchIfMissing = true)
class HealthConfiguration {
    private static String status(List<ServerHealth> servers) {
        return servers.stream().anyMatch(ServerHealth::ready) ? "UP" : "DOWN";
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(org.springframework.boot.actuate.health.HealthIndicator.class)
    static class Boot3 {
        @Bean
        @ConditionalOnMissingBean(name = "idmintHealthIndicator")
        org.springframework.boot.actuate.health.HealthIndicator idmintHealthIndicator(IdmintClient client) {
            return () -> {
                List<ServerHealth> servers = client.health();
                return org.springframework.boot.actuate.health.Health.status(status(servers)).withDetail("servers", servers).build();
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(org.springframework.boot.health.contributor.HealthIndicator.class)
    static class Boot4 {
        @Bean
        @ConditionalOnMissingBean(name = "idmintHealthIndicator")
        org.springframework.boot.health.contributor.HealthIndicator idmintHealthIndicator(IdmintClient client) {
            return () -> {
                List<ServerHealth> servers = client.health();
                return org.springframework.boot.health.contributor.Health.status(status(servers)).withDetail("servers", servers).build();
            };
        }
    }
}
