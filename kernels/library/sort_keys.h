// Keys: unsigned integers in the order of the elements. Both zeros have one key, and every NaN the highest.
#define SORT_SIGN ((SORT_BITS)((SORT_BITS)1 << (DOALL_WIDTH(SORT_BITS) - 1)))
#define SORT_LAST_KEY DOALL_HIGHEST(SORT_BITS)

#if SORT_FLOATS
#define SORT_INFINITY (SORT_BITS)(sizeof(SORT_BITS) == 4 ? 0x7f800000UL : 0x7ff0000000000000UL)

DOALL_FUNCTION SORT_BITS SORT(key)(SORT_BITS element) {
  SORT_BITS magnitude = element & ~SORT_SIGN;
  SORT_BITS key = element & SORT_SIGN ? SORT_SIGN - magnitude : SORT_SIGN + magnitude;
  return magnitude > SORT_INFINITY ? SORT_LAST_KEY : key;
}

DOALL_FUNCTION SORT_BITS SORT(element)(SORT_BITS key) { return key & SORT_SIGN ? key - SORT_SIGN : -key; }
#else
DOALL_FUNCTION SORT_BITS SORT(key)(SORT_BITS element) {
  return DOALL_SIGNED(SORT_TYPE) ? element ^ SORT_SIGN : element;
}
DOALL_FUNCTION SORT_BITS SORT(element)(SORT_BITS key) { return SORT(key)(key); }
#endif

// What the result holds while it is being sorted: a key, or the top of a key above a place.
#if SORT_PLACES
typedef u64 SORT(item);
#else
typedef SORT_BITS SORT(item);
#endif
