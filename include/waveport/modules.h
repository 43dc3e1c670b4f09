// Loads modules, also from the text that stands in for PTX, which programs keep in strings. That text is a first line,
// and then the module's bytes in hexadecimal digits. This header is also C.
#pragma once

#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WP_DETAIL_MODULE_TEXT "// waveport module, version 1\n"

// The image is never freed, since HIP may read it at any later launch. Returns null if memory is short.
static inline const void *wp_detail_module_image(const void *data) {
    const size_t start = sizeof WP_DETAIL_MODULE_TEXT - 1;
    if (!data || strncmp((const char *)data, WP_DETAIL_MODULE_TEXT, start) != 0) return data;
    const char *digits = (const char *)data + start;
    unsigned char *image = (unsigned char *)calloc(strspn(digits, "0123456789abcdef\n") / 2 + 1, 1);
    for (size_t count = 0; image && *digits && strchr("0123456789abcdef\n", *digits); ++digits) {
        if (*digits == '\n') continue;
        const int value = *digits <= '9' ? *digits - '0' : *digits - 'a' + 10;
        image[count / 2] = (unsigned char)(image[count / 2] << 4 | value);
        ++count;
    }
    return image;
}

static inline hipError_t wp_moduleLoadData(hipModule_t *module, const void *data) {
    return hipModuleLoadData(module, wp_detail_module_image(data));
}

static inline hipError_t wp_moduleLoadDataEx(hipModule_t *module, const void *data, unsigned option_count,
                                             hipJitOption *options, void **values) {
    return hipModuleLoadDataEx(module, wp_detail_module_image(data), option_count, options, values);
}

// Returns null unless the file holds a module as text.
static inline char *wp_detail_read_module_text(FILE *file) {
    char start[sizeof WP_DETAIL_MODULE_TEXT];
    if (!fgets(start, sizeof start, file) || strcmp(start, WP_DETAIL_MODULE_TEXT) != 0) return NULL;
    const long bytes = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    char *text = bytes > 0 ? (char *)calloc((size_t)bytes + 1, 1) : NULL;
    rewind(file);
    if (text && fread(text, (size_t)bytes, 1, file) == 1) return text;
    free(text);
    return NULL;
}

static inline hipError_t wp_moduleLoad(hipModule_t *module, const char *path) {
    FILE *file = path ? fopen(path, "rb") : NULL;
    char *text = file ? wp_detail_read_module_text(file) : NULL;
    const hipError_t status = text ? wp_moduleLoadData(module, text) : hipModuleLoad(module, path);
    if (file) fclose(file);
    free(text);
    return status;
}
