package io.github.idmint.spring;

import com.baomidou.mybatisplus.core.incrementer.IdentifierGenerator;
import com.baomidou.mybatisplus.core.metadata.TableInfo;
import com.baomidou.mybatisplus.core.metadata.TableInfoHelper;
import io.github.idmint.IdmintClient;
import io.github.idmint.Sequence;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;

/** Fills the keys of the types ASSIGN_ID, with a number, and ASSIGN_UUID, with text. */
final class MybatisPlusGenerator implements IdentifierGenerator {
    private final IdmintClient client;
    private final String defaultSequence;

    MybatisPlusGenerator(IdmintClient client, String defaultSequence) {
        this.client = client;
        this.defaultSequence = defaultSequence;
    }

    @Override
    public Number nextId(Object entity) {
        TableInfo table = tableOf(entity);
        return Keys.nextNumber(sequenceOf(table), table == null ? Long.class : table.getKeyType());
    }

    @Override
    public String nextUUID(Object entity) {
        TableInfo table = tableOf(entity);
        IdmintId named = annotationOf(table);
        // A key that names no sequence has asked for a UUID, and the default sequence may hold numbers.
        return named == null ? IdentifierGenerator.super.nextUUID(entity) : client.sequence(named.value()).nextString();
    }

    /** Returns null for what is no entity with a key, such as the argument that IdWorker passes. */
    private static TableInfo tableOf(Object entity) {
        TableInfo table = entity == null ? null : TableInfoHelper.getTableInfo(entity.getClass());
        return table != null && table.havePK() ? table : null;
    }

    /** Looks at the key's field and getter, as Hibernate does, so that the two never fill one column from different sequences. */
    private static IdmintId annotationOf(TableInfo table) {
        if (table == null) {
            return null;
        }
        Field field = ReflectionUtils.findField(table.getEntityType(), table.getKeyProperty());
        if (field != null && field.isAnnotationPresent(IdmintId.class)) {
            return field.getAnnotation(IdmintId.class);
        }
        Method getter = ReflectionUtils.findMethod(table.getEntityType(), "get" + StringUtils.capitalize(table.getKeyProperty()));
        return getter == null ? null : getter.getAnnotation(IdmintId.class);
    }

    private Sequence sequenceOf(TableInfo table) {
        IdmintId named = annotationOf(table);
        if (named != null) {
            return client.sequence(named.value());
        }
        if (!defaultSequence.isEmpty()) {
            return client.sequence(defaultSequence);
        }
        if (table == null) {
            throw new IllegalStateException("an ID that is for no entity needs a sequence: set the property idmint.mybatis-plus.sequence");
        }
        return client.sequence(table.getTableName().replace("`", "").replace("\"", ""));
    }
}
