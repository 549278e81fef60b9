package io.github.idmint.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.baomidou.mybatisplus.annotation.IdType;
import com.baomidou.mybatisplus.annotation.TableId;
import com.baomidou.mybatisplus.annotation.TableName;
import com.baomidou.mybatisplus.autoconfigure.MybatisPlusAutoConfiguration;
import com.baomidou.mybatisplus.core.incrementer.IdentifierGenerator;
import com.baomidou.mybatisplus.core.mapper.BaseMapper;
import io.github.idmint.IdmintClient;
import io.github.idmint.TestServer;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.Id;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import javax.sql.DataSource;
import org.apache.ibatis.session.SqlSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.actuate.health.Status;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration;
import org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;

/** The starter in Spring Boot 3, against a real server. */
class StarterTest {
    private static TestServer server;

    private final ApplicationContextRunner unset = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(IdmintAutoConfiguration.class))
            .withClassLoader(without());
    private final ApplicationContextRunner app = unset.withPropertyValues("idmint.servers=" + server.url());

    /** Hides packages, and always that of Spring Boot 4's health. */
    private static ClassLoader without(String... packages) {
        return new FilteredClassLoader(name -> name.startsWith("org.springframework.boot.health.") || List.of(packages).stream().anyMatch(name::startsWith));
    }

    @BeforeAll
    static void start(@TempDir Path folder) throws Exception {
        server = new TestServer(folder);
        server.define("parcel", "{'kind':'counter','start':500}");
        server.define("note", "{'kind':'counter','start':700}");
        server.define("label", "{'kind':'serial','template':'L-{seq}'}");
        server.define("ticket", "{'kind':'counter','start':900}");
        server.define("uuid", "{'kind':'uuid7'}");
        server.define("edge", "{'kind':'counter','start':2147483647}");
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    @Test
    void saysWhichPropertyIsWrong() {
        unset.run(context -> assertThat(context).getFailure().hasMessageContaining("idmint.servers is not set"));
        app.withPropertyValues("idmint.buffer=-1").run(context -> assertThat(context).getFailure().hasMessageContaining("a buffer cannot hold -1"));
        app.withPropertyValues("idmint.token=SECRET").run(context -> assertThat(context.getBean(IdmintProperties.class).toString()).doesNotContain("SECRET"));
    }

    @Test
    void partsAreOffWithoutTheirLibraries() {
        app.withClassLoader(without("com.baomidou", "org.hibernate", "org.springframework.boot.actuate")).run(context -> assertThat(context)
                .hasSingleBean(IdmintClient.class)
                .doesNotHaveBean("idmintHealthIndicator").doesNotHaveBean("idmintIdentifierGenerator").doesNotHaveBean("idmintHibernateSettings"));
        app.withPropertyValues("idmint.mybatis-plus.enabled=false").run(context -> assertThat(context).doesNotHaveBean(IdentifierGenerator.class));
    }

    @Test
    void healthIsUpWhileOneServerIs(@TempDir Path folder) throws Exception {
        try (TestServer first = new TestServer(folder); TestServer second = new TestServer(folder)) {
            unset.withPropertyValues("idmint.servers=" + first.url() + "," + second.url()).run(context -> {
                first.kill();
                assertThat(context.getBean(HealthIndicator.class).health().getStatus()).isEqualTo(Status.UP);
                second.kill();
                assertThat(context.getBean(HealthIndicator.class).health().getStatus()).isEqualTo(Status.DOWN);
            });
        }
    }

    @Test
    void keyHoldsItsIdExactlyOrIsRefused() {
        try (IdmintClient idmint = IdmintClient.builder(server.url()).build()) {
            assertThat(Keys.next(idmint.sequence("edge"), int.class)).isEqualTo(Integer.MAX_VALUE);
            assertThatThrownBy(() -> Keys.next(idmint.sequence("edge"), Integer.class)).hasMessageContaining("does not fit");
            assertThatThrownBy(() -> Keys.next(idmint.sequence("edge"), Double.class)).hasMessageContaining("make it a Long");
            assertThatThrownBy(() -> Keys.next(idmint.sequence("edge"), UUID.class)).hasMessageContaining("no UUID");
        }
    }

    @TableName("note")
    static class Note {
        Long id;
    }

    @TableName("label")
    static class Label {
        @TableId(type = IdType.ASSIGN_UUID)
        String id;

        @IdmintId("label")
        String getId() {
            return id;
        }
    }

    interface Notes extends BaseMapper<Note> { }

    interface Labels extends BaseMapper<Label> { }

    @Test
    void mybatisPlusSavesRows() {
        app.withConfiguration(AutoConfigurations.of(DataSourceAutoConfiguration.class, MybatisPlusAutoConfiguration.class))
                .run(context -> {
                    JdbcTemplate sql = new JdbcTemplate(context.getBean(DataSource.class));
                    sql.execute("CREATE TABLE note (id BIGINT); CREATE TABLE label (id VARCHAR(9))");
                    SqlSession session = context.getBean(SqlSession.class);
                    session.getConfiguration().addMapper(Notes.class);
                    session.getConfiguration().addMapper(Labels.class);
                    session.getMapper(Notes.class).insert(new Note());
                    session.getMapper(Labels.class).insert(new Label());
                    assertThat(sql.queryForList("SELECT id FROM note", Long.class)).containsExactly(700L);
                    assertThat(sql.queryForList("SELECT id FROM label", String.class)).containsExactly("L-1");
                    assertThatThrownBy(() -> context.getBean(IdentifierGenerator.class).nextId(null)).hasMessageContaining("idmint.mybatis-plus.sequence");
                });
        app.withPropertyValues("idmint.mybatis-plus.sequence=parcel").run(context ->
                assertThat(context.getBean(IdentifierGenerator.class).nextId(new Note())).isEqualTo(500L));
    }

    @Entity(name = "Ticket")
    static class Ticket {
        @Id
        @IdmintId("ticket")
        long id;
    }

    @Entity(name = "Visit")
    static class Visit {
        @Id
        @IdmintId("uuid")
        UUID id;
    }

    @Test
    void hibernateSavesRows() {
        app.withConfiguration(AutoConfigurations.of(DataSourceAutoConfiguration.class, HibernateJpaAutoConfiguration.class))
                .withBean(PersistenceManagedTypes.class, () -> PersistenceManagedTypes.of(Ticket.class.getName(), Visit.class.getName()))
                .run(context -> {
                    try (EntityManager entities = context.getBean(EntityManagerFactory.class).createEntityManager()) {
                        entities.getTransaction().begin();
                        List.of(new Ticket(), new Ticket(), new Visit()).forEach(entities::persist);
                        entities.getTransaction().commit();
                    }
                    JdbcTemplate sql = new JdbcTemplate(context.getBean(DataSource.class));
                    assertThat(sql.queryForList("SELECT id FROM ticket", Long.class)).containsExactlyInAnyOrder(900L, 901L);
                    assertThat(sql.queryForObject("SELECT id FROM visit", UUID.class).version()).isEqualTo(7);
                });
    }
}
