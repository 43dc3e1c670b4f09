// hipRTC for a HIP program on the CPU device. It is NVRTC's stand-in, told to take the source as it is.
#include <waveport/nvrtc.h>

#define FORWARD(name, parameters, ...) \
    hiprtcResult hiprtc##name parameters { return wp_rtc##name((wp_rtcProgram)program, __VA_ARGS__); }

// Releases of HIP differ in the `const` of these lists, so the header's declarations are left aside.
hiprtcResult create(wp_rtcProgram *out, const char *source, const char *name, int count, const char **headers,
                    const char **names) __asm__("hiprtcCreateProgram");
hiprtcResult compile(wp_rtcProgram program, int count, const char **options) __asm__("hiprtcCompileProgram");

hiprtcResult create(wp_rtcProgram *out, const char *source, const char *name, int count, const char **headers,
                    const char **names) {
    const hiprtcResult result = wp_rtcCreateProgram(out, source, name, count, headers, names);
    if (result == HIPRTC_SUCCESS) wp_detail_tell_compiler(*out, "language", "hip", "");
    return result;
}

hiprtcResult compile(wp_rtcProgram program, int count, const char **options) {
    return wp_rtcCompileProgram(program, count, options);
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram *program) { return wp_rtcDestroyProgram((wp_rtcProgram *)program); }

hiprtcResult hiprtcVersion(int *major, int *minor) {
    if (!major || !minor) return HIPRTC_ERROR_INVALID_INPUT;
    *major = HIP_VERSION_MAJOR, *minor = HIP_VERSION_MINOR;
    return HIPRTC_SUCCESS;
}

const char *hiprtcGetErrorString(hiprtcResult result) { return wp_rtcGetErrorString(result); }

FORWARD(AddNameExpression, (hiprtcProgram program, const char *expression), expression)
FORWARD(GetLoweredName, (hiprtcProgram program, const char *expression, const char **symbol), expression, symbol)
FORWARD(GetCode, (hiprtcProgram program, char *out), out)
FORWARD(GetCodeSize, (hiprtcProgram program, size_t *out), out)
FORWARD(GetProgramLog, (hiprtcProgram program, char *out), out)
FORWARD(GetProgramLogSize, (hiprtcProgram program, size_t *out), out)
