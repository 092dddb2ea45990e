// Java cannot change the environment that its child processes inherit. See ProcessEnvironment.java.
#define _POSIX_C_SOURCE 200112L

#include <jni.h>

#ifdef _WIN32
#include <windows.h>

// The text is UTF-16.
static void set_variable(const void *name, const void *value) {
    SetEnvironmentVariableW(name, value);
}

// The field is private, which does not bind native code.
JNIEXPORT jobject JNICALL Java_dev_lockyard_internal_server_ProcessEnvironment_caseInsensitiveCopy(
    JNIEnv *jni, jclass owner) {
    (void)owner;
    jclass holder = (*jni)->FindClass(jni, "java/lang/ProcessEnvironment");
    if (holder == NULL) {
        return NULL;
    }
    jfieldID field = (*jni)->GetStaticFieldID(jni, holder, "theCaseInsensitiveEnvironment", "Ljava/util/Map;");
    return field == NULL ? NULL : (*jni)->GetStaticObjectField(jni, holder, field);
}
#else
#include <stdlib.h>

static void set_variable(const void *name, const void *value) {
    if (value == NULL) {
        unsetenv(name);
    } else {
        setenv(name, value, 1);
    }
}
#endif

// Both arrays end in a zero character. A null value unsets the variable.
JNIEXPORT void JNICALL Java_dev_lockyard_internal_server_ProcessEnvironment_setenv(
    JNIEnv *jni, jclass owner, jbyteArray name, jbyteArray value) {
    (void)owner;
    jbyte *name_bytes = (*jni)->GetByteArrayElements(jni, name, NULL);
    if (name_bytes == NULL) {
        return;
    }
    if (value == NULL) {
        set_variable(name_bytes, NULL);
    } else {
        jbyte *value_bytes = (*jni)->GetByteArrayElements(jni, value, NULL);
        if (value_bytes != NULL) {
            set_variable(name_bytes, value_bytes);
            (*jni)->ReleaseByteArrayElements(jni, value, value_bytes, JNI_ABORT);
        }
    }
    (*jni)->ReleaseByteArrayElements(jni, name, name_bytes, JNI_ABORT);
}
