// For a macro that makes strings of its arguments, but has several definitions or is passed to another macro.
// This header is also C.
#pragma once

// Uses the form of the macro that takes the strings, if its present definition has one.
#define WP_SPELLED(macro, strings, ...) WP_DETAIL_SECOND(WP_SPELLS_##macro, WP_DETAIL_WITHOUT_STRINGS, )(macro, strings, __VA_ARGS__)

// What such a definition defines WP_SPELLS_NAME as.
#define WP_TAKES_STRINGS , WP_DETAIL_WITH_STRINGS

#define WP_DETAIL_SECOND(...) WP_DETAIL_SECOND_OF(__VA_ARGS__)
#define WP_DETAIL_SECOND_OF(first, second, ...) second
#define WP_DETAIL_WITHOUT_STRINGS(macro, strings, ...) macro(__VA_ARGS__)
#define WP_DETAIL_WITH_STRINGS(macro, strings, ...) WP_DETAIL_APPLY(WP_SPELLED_##macro, WP_DETAIL_UNPACK strings, __VA_ARGS__)
#define WP_DETAIL_APPLY(macro, ...) macro(__VA_ARGS__)
#define WP_DETAIL_UNPACK(...) __VA_ARGS__
