#pragma once
template <class I> struct Forest {
  I *parent;
  __device__ I root(I v) const { while (parent[v] != v) v = parent[v]; return v; }
  __device__ bool link(I a, I b) { a = root(a); b = root(b); if (a == b) return false; parent[max(a, b)] = min(a, b); }
};
#define DEFINE_UPDATE(name, cmp) template <class T> __device__ T name(T *p, T v) { if (v cmp *p) { T old = *p; *p = v; return old; } }
DEFINE_UPDATE(lower_to, <)
DEFINE_UPDATE(raise_to, >)
