package io.github.idmint.spring;

import io.github.idmint.IdmintClient;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.util.EnumSet;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.generator.AnnotationBasedGenerator;
import org.hibernate.generator.BeforeExecutionGenerator;
import org.hibernate.generator.EventType;
import org.hibernate.generator.GeneratorCreationContext;

/** The generator behind {@link IdmintId}. It is public because Hibernate creates it. */
public final class HibernateGenerator implements BeforeExecutionGenerator, AnnotationBasedGenerator<IdmintId> {
    /** The Hibernate setting whose value is the client. */
    static final String CLIENT = "idmint.client";

    private static final long serialVersionUID = 1L;

    private String sequence;
    private Class<?> keyType;

    @Override
    public void initialize(IdmintId annotation, Member key, GeneratorCreationContext context) {
        sequence = annotation.value();
        keyType = key instanceof Method getter ? getter.getReturnType() : ((Field) key).getType();
    }

    @Override
    public EnumSet<EventType> getEventTypes() {
        return EnumSet.of(EventType.INSERT);
    }

    @Override
    public Object generate(SharedSessionContractImplementor session, Object entity, Object current, EventType event) {
        if (session.getFactory().getProperties().get(CLIENT) instanceof IdmintClient client) {
            return Keys.next(client.sequence(sequence), keyType);
        }
        throw new IllegalStateException("@IdmintId has no client here: put the IdmintClient in the Hibernate setting " + CLIENT);
    }
}
