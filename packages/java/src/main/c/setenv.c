// Java cannot change the environment that its child processes inherit. See ProcessEnvironment.java.
#define _POSIX_C_SOURCE 200112L

#include <jni.h>
#include <stdlib.h>

// Both arrays end in a zero byte. A null value unsets the variable.
JNIEXPORT void JNICALL Java_dev_lockyard_internal_server_ProcessEnvironment_setenv(
    JNIEnv *jni, jclass owner, jbyteArray name, jbyteArray value) {
    (void)owner;
    jbyte *name_bytes = (*jni)->GetByteArrayElements(jni, name, NULL);
    if (name_bytes == NULL) {
        return;
    }
    if (value == NULL) {
        unsetenv((const char *)name_bytes);
    } else {
        jbyte *value_bytes = (*jni)->GetByteArrayElements(jni, value, NULL);
        if (value_bytes != NULL) {
            setenv((const char *)name_bytes, (const char *)value_bytes, 1);
            (*jni)->ReleaseByteArrayElements(jni, value, value_bytes, JNI_ABORT);
        }
    }
    (*jni)->ReleaseByteArrayElements(jni, name, name_bytes, JNI_ABORT);
}
