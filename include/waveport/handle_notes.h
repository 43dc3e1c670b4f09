// What the port remembers about HIP's events and nodes, by their handles. This header is also C.
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// The note's own bytes follow it.
typedef struct wp_detail_entry {
    const void *handle;
    struct wp_detail_entry *next;
} wp_detail_entry;

enum { WP_DETAIL_BUCKETS = 251 };

// The notes in one table all have the same type.
typedef struct {
    wp_detail_entry *buckets[WP_DETAIL_BUCKETS];
    char is_locked;
} wp_detail_notes;

static inline void wp_detail_lock(char *is_locked) {
    while (__atomic_test_and_set(is_locked, __ATOMIC_ACQUIRE)) {
    }
}

static inline void wp_detail_unlock(char *is_locked) { __atomic_clear(is_locked, __ATOMIC_RELEASE); }

// The link that leads to the handle's entry, or else the null one at the end of its bucket.
static inline wp_detail_entry **wp_detail_link_to(wp_detail_notes *notes, const void *handle) {
    wp_detail_entry **link = &notes->buckets[(uintptr_t)handle % WP_DETAIL_BUCKETS];
    while (*link && (*link)->handle != handle) link = &(*link)->next;
    return link;
}

// Says whether the handle has a note. If it has none, `note` stays as it is.
static inline int wp_detail_read_note(wp_detail_notes *notes, const void *handle, void *note, size_t bytes) {
    wp_detail_lock(&notes->is_locked);
    const wp_detail_entry *const entry = *wp_detail_link_to(notes, handle);
    if (entry) memcpy(note, entry + 1, bytes);
    wp_detail_unlock(&notes->is_locked);
    return entry != NULL;
}

static inline void wp_detail_write_note(wp_detail_notes *notes, const void *handle, const void *note, size_t bytes) {
    wp_detail_lock(&notes->is_locked);
    wp_detail_entry **const link = wp_detail_link_to(notes, handle);
    if (!*link && !(*link = (wp_detail_entry *)calloc(1, sizeof **link + bytes))) abort();
    (*link)->handle = handle;
    memcpy(*link + 1, note, bytes);
    wp_detail_unlock(&notes->is_locked);
}

static inline void wp_detail_erase_note(wp_detail_notes *notes, const void *handle) {
    wp_detail_lock(&notes->is_locked);
    wp_detail_entry **const link = wp_detail_link_to(notes, handle), *const entry = *link;
    if (entry) *link = entry->next;
    wp_detail_unlock(&notes->is_locked);
    free(entry);
}
