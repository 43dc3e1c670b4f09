// NVRTC. HIP's own compiler would take CUDA source as it is, with 64-lane warps, so waveport ports it when it runs.
//
// The program is the one that WAVEPORT_PROGRAM names, or else that of the toolkit, or else `waveport` on the PATH. It
// reads a request and writes an answer, each a list of terminated strings: see src/toolkit/nvrtc.rs. This header is also C.
#pragma once

#include <errno.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <waveport/arch.h>

#ifndef WP_PROGRAM
#define WP_PROGRAM "waveport"
#endif

#ifdef __cplusplus
extern "C" char **environ;
#else
extern char **environ;
int fileno(FILE *);
#endif

typedef struct wp_rtc_program {
    FILE *request;
    // The log, each name expression with its symbol, an empty string, and then the code.
    char *answer;
    const char *code;
    size_t code_bytes;
} *wp_rtcProgram;

static inline void wp_detail_tell_compiler(wp_rtcProgram program, const char *kind, const char *first, const char *second) {
    fprintf(program->request, "%s%c%s%c%s%c", kind, 0, first, 0, second, 0);
}

static inline const char *wp_detail_next_string(const char *text) { return text + strlen(text) + 1; }

static inline hiprtcResult wp_rtcCreateProgram(wp_rtcProgram *out, const char *source, const char *name, int header_count,
                                               const char *const *headers, const char *const *header_names) {
    if (!out || !source || header_count < 0 || (header_count > 0 && !(headers && header_names)))
        return HIPRTC_ERROR_INVALID_INPUT;
    const wp_rtcProgram program = (wp_rtcProgram)calloc(1, sizeof *program);
    if (!program || !(program->request = tmpfile())) return free(program), HIPRTC_ERROR_PROGRAM_CREATION_FAILURE;
    wp_detail_tell_compiler(program, "source", name ? name : "", source);
    for (int index = 0; index < header_count; ++index)
        wp_detail_tell_compiler(program, "header", header_names[index], headers[index]);
    *out = program;
    return HIPRTC_SUCCESS;
}

static inline hiprtcResult wp_rtcDestroyProgram(wp_rtcProgram *program) {
    if (!program || !*program) return HIPRTC_ERROR_INVALID_PROGRAM;
    fclose((*program)->request);
    free((*program)->answer);
    free(*program);
    *program = NULL;
    return HIPRTC_SUCCESS;
}

static inline hiprtcResult wp_rtcAddNameExpression(wp_rtcProgram program, const char *expression) {
    if (!program || !expression) return program ? HIPRTC_ERROR_INVALID_INPUT : HIPRTC_ERROR_INVALID_PROGRAM;
    if (program->code) return HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION;
    wp_detail_tell_compiler(program, "name", expression, "");
    return HIPRTC_SUCCESS;
}

// Returns whether waveport has run and succeeded.
static inline int wp_detail_run_compiler(FILE *request, FILE *answer) {
    const char *named = getenv("WAVEPORT_PROGRAM"), *program = named ? named : WP_PROGRAM;
    char name[] = "waveport-nvrtc", *arguments[] = {name, NULL};
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status = 1;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(request), 0);
    posix_spawn_file_actions_adddup2(&actions, fileno(answer), 1);
    const int error = posix_spawnp(&child, program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error) fprintf(answer, "cannot run %s to port this source: %s", program, strerror(error));
    while (!error && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0;
}

static inline hiprtcResult wp_rtcCompileProgram(wp_rtcProgram program, int option_count, const char *const *options) {
    hipDeviceProp_t properties;
    int device = 0;
    if (!program) return HIPRTC_ERROR_INVALID_PROGRAM;
    if (option_count < 0 || (option_count > 0 && !options)) return HIPRTC_ERROR_INVALID_INPUT;
    if (hipGetDevice(&device) != hipSuccess || hipGetDeviceProperties(&properties, device) != hipSuccess)
        return HIPRTC_ERROR_INTERNAL_ERROR;
    // The device's entry starts the options afresh, since a program may be compiled again.
    wp_detail_tell_compiler(program, "device", properties.gcnArchName, properties.name);
    for (int index = 0; index < option_count; ++index) wp_detail_tell_compiler(program, "option", options[index], "");
    FILE *answer = fflush(program->request) == 0 ? tmpfile() : NULL;
    if (!answer) return HIPRTC_ERROR_INTERNAL_ERROR;
    rewind(program->request);
    const int has_succeeded = wp_detail_run_compiler(program->request, answer);
    fseek(program->request, 0, SEEK_END);
    fseek(answer, 0, SEEK_END);
    const size_t bytes = (size_t)ftell(answer);
    rewind(answer);
    free(program->answer);
    program->answer = (char *)calloc(bytes + 2, 1);
    program->code = NULL;
    const int is_read = program->answer && fread(program->answer, 1, bytes, answer) == bytes;
    fclose(answer);
    if (!is_read || !has_succeeded) return is_read ? HIPRTC_ERROR_COMPILATION : HIPRTC_ERROR_OUT_OF_MEMORY;
    const char *text = wp_detail_next_string(program->answer);
    while (*text) text = wp_detail_next_string(text);
    program->code = text + 1;
    program->code_bytes = bytes + 1 - (size_t)(program->code - program->answer);
    return HIPRTC_SUCCESS;
}

static inline hiprtcResult wp_rtcGetLoweredName(wp_rtcProgram program, const char *expression, const char **symbol) {
    if (!program || !expression || !symbol) return program ? HIPRTC_ERROR_INVALID_INPUT : HIPRTC_ERROR_INVALID_PROGRAM;
    if (!program->code) return HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION;
    for (const char *text = wp_detail_next_string(program->answer); *text; text = wp_detail_next_string(*symbol)) {
        *symbol = wp_detail_next_string(text);
        if (strcmp(text, expression) == 0) return HIPRTC_SUCCESS;
    }
    return HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
}

// The sizes count a terminator.
#define WP_RTC_PART(name, is_there, start, bytes)                                           \
    static inline hiprtcResult wp_rtcGet##name##Size(wp_rtcProgram program, size_t *out) {  \
        if (!program || !(is_there)) return HIPRTC_ERROR_INVALID_PROGRAM;                   \
        return out ? (*out = bytes, HIPRTC_SUCCESS) : HIPRTC_ERROR_INVALID_INPUT;           \
    }                                                                                       \
    static inline hiprtcResult wp_rtcGet##name(wp_rtcProgram program, char *out) {          \
        if (!program || !(is_there)) return HIPRTC_ERROR_INVALID_PROGRAM;                   \
        return out ? (memcpy(out, start, bytes), HIPRTC_SUCCESS) : HIPRTC_ERROR_INVALID_INPUT; \
    }
WP_RTC_PART(Code, program->code, program->code, program->code_bytes)
WP_RTC_PART(ProgramLog, 1, program->answer ? program->answer : "", program->answer ? strlen(program->answer) + 1 : 1)
#undef WP_RTC_PART

static inline hiprtcResult wp_rtcVersion(int *major, int *minor) {
    if (!major || !minor) return HIPRTC_ERROR_INVALID_INPUT;
    *major = WP_CUDA_MAJOR, *minor = WP_CUDA_MINOR;
    return HIPRTC_SUCCESS;
}

static inline const char *wp_rtcGetErrorString(hiprtcResult result) {
    switch (result) {
    case HIPRTC_SUCCESS: return "NVRTC_SUCCESS";
    case HIPRTC_ERROR_OUT_OF_MEMORY: return "NVRTC_ERROR_OUT_OF_MEMORY";
    case HIPRTC_ERROR_PROGRAM_CREATION_FAILURE: return "NVRTC_ERROR_PROGRAM_CREATION_FAILURE";
    case HIPRTC_ERROR_INVALID_INPUT: return "NVRTC_ERROR_INVALID_INPUT";
    case HIPRTC_ERROR_INVALID_PROGRAM: return "NVRTC_ERROR_INVALID_PROGRAM";
    case HIPRTC_ERROR_INVALID_OPTION: return "NVRTC_ERROR_INVALID_OPTION";
    case HIPRTC_ERROR_COMPILATION: return "NVRTC_ERROR_COMPILATION";
    case HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE: return "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE";
    case HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION: return "NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION";
    case HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION: return "NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION";
    case HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID: return "NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID";
    default: return "NVRTC_ERROR_INTERNAL_ERROR";
    }
}
