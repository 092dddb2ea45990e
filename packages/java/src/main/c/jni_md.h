// What jni.h needs to know of the platform. A JDK has this file only for its own, and one build makes them all.
#include <stdint.h>

#ifdef _WIN32
#define JNIEXPORT __declspec(dllexport)
#else
#define JNIEXPORT __attribute__((visibility("default")))
#endif
#define JNIIMPORT
#define JNICALL

typedef int8_t jbyte;
typedef int32_t jint;
typedef int64_t jlong;
