/**
 * Runs JUnit tests against lockyard, and fails those that show a locking bug. It is enough to have this jar on the
 * tests' class path. {@link dev.lockyard.Lockyard} sets options, and {@link dev.lockyard.Yard} stages bad luck.
 *
 * <p>The packages under {@code dev.lockyard.internal} may change in any release.
 */
package dev.lockyard;
