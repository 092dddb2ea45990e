package dev.lockyard;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Options for a test class, its subclasses and its nested classes. Classes with the same options share a server.
 * Options for all tests go in the environment variable {@code LOCKYARD_OPTIONS}.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
public @interface Lockyard {
    /** How many independent nodes, as Redlock wants. */
    int nodes() default 1;

    /** Findings that fail nothing, as {@code rule} or {@code rule=glob}: {@code "blind-release=lock:import:*"}. */
    String[] allow() default {};

    /** Which lock guards which data: {@code "lock:stock:{sku}=stock:{sku}"}. */
    String[] guard() default {};

    /** Any other flags of {@code lockyard run}, a word in each: <code>{"--sentinel", "mymaster"}</code>. */
    String[] flags() default {};

    /**
     * Gives each test an empty yard of its own, so that tests can run in parallel. They connect to {@link Yard#uri}.
     * Not for Spring's tests, whose context outlives them.
     */
    boolean privateYard() default false;
}
