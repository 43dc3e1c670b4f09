// For a macro that makes strings of its arguments, but has several definitions or is passed to another macro.
// This header is also C.
#pragma once

// WP_SPELLED(macro, (strings), arguments) uses the form of the macro that takes the strings, if its present definition has
// one. A macro is not expanded within its own expansion, so a nested use takes the first level that is still free.
#define WP_SPELLED                                          \
    WP_DETAIL_SECOND(WP_DETAIL_SCAN_1(, WP_DETAIL_LEVEL_1), \
                     WP_DETAIL_SECOND(WP_DETAIL_SCAN_2(, WP_DETAIL_LEVEL_2), WP_DETAIL_LEVEL_3, ), )
#define WP_DETAIL_LEVEL_1(...) WP_DETAIL_SCAN_1(WP_DETAIL_CHOOSE_FORM(__VA_ARGS__))
#define WP_DETAIL_LEVEL_2(...) WP_DETAIL_SCAN_2(WP_DETAIL_CHOOSE_FORM(__VA_ARGS__))
#define WP_DETAIL_LEVEL_3(...) WP_DETAIL_SCAN_3(WP_DETAIL_CHOOSE_FORM(__VA_ARGS__))
#define WP_DETAIL_SCAN_1(...) __VA_ARGS__
#define WP_DETAIL_SCAN_2(...) __VA_ARGS__
#define WP_DETAIL_SCAN_3(...) __VA_ARGS__

// What such a definition defines WP_SPELLS_NAME as.
#define WP_TAKES_STRINGS , WP_DETAIL_WITH_STRINGS

// These leave the call for the level's scan, by which time they are free again.
#define WP_DETAIL_CHOOSE_FORM(macro, ...) WP_DETAIL_SECOND(WP_SPELLS_##macro, WP_DETAIL_WITHOUT_STRINGS, )(macro, __VA_ARGS__)
#define WP_DETAIL_WITHOUT_STRINGS(macro, strings, ...) macro WP_DETAIL_UNPACK()(__VA_ARGS__)
#define WP_DETAIL_WITH_STRINGS(macro, strings, ...) WP_SPELLED_##macro WP_DETAIL_UNPACK()(WP_DETAIL_UNPACK strings, __VA_ARGS__)
#define WP_DETAIL_UNPACK(...) __VA_ARGS__
#define WP_DETAIL_SECOND(...) WP_DETAIL_SECOND_OF(__VA_ARGS__)
#define WP_DETAIL_SECOND_OF(first, second, ...) second
