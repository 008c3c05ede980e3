"""The names that C, C++ and their libraries keep for themselves."""

import re

# The keywords of C and C++, and the macros and library names that a function's body could meet.
_WORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
constinit continue decltype default delete do double dynamic_cast else enum explicit export extern
false float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr
operator or or_eq private protected public register reinterpret_cast requires restrict return
short signed sizeof static static_assert static_cast struct switch template this thread_local throw
true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile
wchar_t while xor xor_eq errno i386 linux math_errhandling sun unix
isnan cos cosf sin sinf exp expf log logf pow powf sqrt sqrtf
"""
RESERVED = frozenset(_WORDS.split())

# Of math.h and complex.h, with the extensions of GNU, BSD and C23. Each has a form for every type.
_MATHEMATICS = """
c?(a?(cos|sin|tan)(h|pi)?|exp(2|10)?(m1)?|log(2|10)?(p1)?|sqrt|pow|abs) atan2(pi)? canonicalize
carg cbrt ceil cimag compoundn conj copysign cproj creal drem erfc? fabs fdim finite floor fma
f(max|min)(mag|imum(_mag)?(_num)?)? fmod fpclassify frexp u?fromfpx? [lt]?gamma hypot ilogb
(get|set)payload(sig)? ldexp lerp l?logb log1p l{0,2}(rint|round) modf nan nearbyint pow(10|n|r)
next(after|down|toward|up) remainder remquo rootn roundeven rsqrt scalb(l?n)? signbit signgam
significand sincos totalorder(mag)? trunc (f|d|f[0-9]+x?)(add|sub|mul|div|fma|sqrt)
is(canonical|eqsig|finite|greater|greaterequal|inf|less|lessequal|lessgreater|nan|normal|signaling)
is(subnormal|unordered|zero) [jy][01n]
"""
# Of string.h, and what else the compiler builds in or every program links with.
_LIBRARY = """
mem(c?cpy|r?chr|cmp|frob|mem|move|pcpy|set) rawmemchr b(cmp|copy|zero) explicit_bzero r?index
str(n?(casecmp|cat|cmp|cpy|dupa?|len)|r?chr|chrnul|coll|c?spn|error|error(desc|name)_np|fry|fmon)
str(ftime|lcat|lcpy|pbrk|sep|signal|(case)?str|tok|to(d|f|ld|u?ll?)|verscmp|xfrm) stpn?cpy basename
sig(abbrev|descr)_np ffs(l{0,2}|imax) (l{1,2}|imax)abs l{0,2}div main std abort exit atexit system
(m|c|re|aligned_)alloc alloca free posix_memalign getenv qsort bsearch s?rand(om)? ato(f|i|ll?)
v?(f|sn?)?(print|scan)f f?(put|get)(c|s|char) f(open|close|read|write|flush|seek|tell) remove rename
std(in|out|err) isw?(alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit)
tow?(ascii|lower|upper) time clock signal raise assert fork exec(l[ep]?|v[ep]?) (d?c?)gettext
fe((clear|hold|raise|test)except|(get|set)(env|exceptflag|round)|updateenv) open close read write
[a-z0-9_]+_t INFINITY NAN NULL MAXFLOAT (M|FP|MATH)_[A-Z0-9_]+ (HUGE_VAL|SNAN)[A-Z0-9_]*
"""
_TAKEN = re.compile(
    f"({'|'.join(_MATHEMATICS.split())})([fl]|[fd][0-9]+x?)?(_r)?"
    f"|({'|'.join(_LIBRARY.split())})(_[lr]|_unlocked|[fl]|f[0-9]+x?)?"
)


def is_taken(name: str) -> bool:
    """Whether a function of this name would clash."""
    return name in RESERVED or bool(_TAKEN.fullmatch(name))
