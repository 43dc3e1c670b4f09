// What the program that is written from a launch file needs. It comes before the user's files and their macros.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>

namespace wp_launches {

template <int N, class First, class... Rest> struct Nth : Nth<N - 1, Rest...> {};
template <class First, class... Rest> struct Nth<0, First, Rest...> { typedef First type; };

// Declared for its type alone, which is that of a kernel's Nth parameter.
template <int N, class... Parameters> typename Nth<N, Parameters...>::type parameter(void (*)(Parameters...));

// The launch file sets the fields that it names, and the others are zero whatever a constructor would do.
template <class T> union Zeroed {
  T wp_value;
  Zeroed() { memset((void *)this, 0, sizeof *this); }
  ~Zeroed() {}
};

template <class T> struct Bare : std::remove_cv<typename std::remove_reference<T>::type> {};

// The only integer that a pointer takes is 0.
template <class T> constexpr typename std::enable_if<!std::is_integral<T>::value, bool>::type takes_integer(long long value) {
  return !std::is_pointer<T>::value || value == 0;
}
template <class T> constexpr typename std::enable_if<std::is_integral<T>::value, bool>::type takes_integer(long long value) {
  return value < 0 ? value >= (long long)std::numeric_limits<T>::min()
                   : (unsigned long long)value <= (unsigned long long)std::numeric_limits<T>::max();
}

template <class T> constexpr bool takes_float() { return std::is_floating_point<T>::value || std::is_class<T>::value; }

// Elements that are built-in numbers must be of the buffer's width and kind. Bytes stand for anything.
template <class T, bool = std::is_arithmetic<T>::value> struct Elements {
  static constexpr bool fit(int, bool) { return true; }
};
template <class T> struct Elements<T, true> {
  static constexpr bool fit(int bytes, bool is_float) {
    return sizeof(T) == 1 || (sizeof(T) == bytes && std::is_floating_point<T>::value == is_float);
  }
};
template <class T> constexpr bool takes_buffer(int bytes, bool is_float) {
  return std::is_pointer<T>::value && Elements<typename std::remove_pointer<T>::type>::fit(bytes, is_float);
}

template <class T> constexpr bool takes_list(size_t count) { return std::is_array<T>::value && std::extent<T>::value == count; }

inline void require(bool holds, const char *what, const char *why) {
  if (!holds) printf("%s: %s\n", what, why), exit(1);
}

inline void transfer(const char *folder, const char *name, bool is_saved, void *data, size_t bytes) {
  char path[8192];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, is_saved ? "wb" : "rb");
  const bool is_whole = file && (is_saved ? fwrite(data, 1, bytes, file) : fread(data, 1, bytes, file)) == bytes;
  require(is_whole && fclose(file) == 0, path, "the file cannot be used");
}

}  // namespace wp_launches
