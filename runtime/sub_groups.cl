// Votes, ballots and relative shuffles. Reductions, scans and plain shuffles are in intrinsics-defs/builtins.

#include "runtime.h"

BUILTIN uint __genisa_WaveBallot(bool, int helper_lanes);

HELPER uint ballot(bool predicate) { return __genisa_WaveBallot(predicate, 0); }
HELPER uint lane(void) { return get_sub_group_local_id(); }
HELPER uint lanes_below(uint count) { return (1ul << count) - 1; }
HELPER uint all_lanes(void) { return lanes_below(get_sub_group_size()); }
HELPER uint4 as_mask(uint lanes) { return (uint4)(lanes, 0, 0, 0); }

BUILTIN int sub_group_any(int predicate) { return ballot(predicate) != 0; }
BUILTIN int sub_group_all(int predicate) { return ballot(!predicate) == 0; }
BUILTIN int sub_group_elect(void) { return lane() == ctz(ballot(true)); }

BUILTIN uint4 sub_group_ballot(int predicate) { return as_mask(ballot(predicate)); }
BUILTIN int sub_group_ballot_bit_extract(uint4 mask, uint index) { return mask.x >> index & 1; }
BUILTIN int sub_group_inverse_ballot(uint4 mask) { return mask.x >> lane() & 1; }
BUILTIN uint sub_group_ballot_bit_count(uint4 mask) { return popcount(mask.x & all_lanes()); }
BUILTIN uint sub_group_ballot_inclusive_scan(uint4 mask) { return popcount(mask.x & lanes_below(lane() + 1)); }
BUILTIN uint sub_group_ballot_exclusive_scan(uint4 mask) { return popcount(mask.x & lanes_below(lane())); }
BUILTIN uint sub_group_ballot_find_lsb(uint4 mask) { return ctz(mask.x); }
BUILTIN uint sub_group_ballot_find_msb(uint4 mask) { return 31 - clz(mask.x & all_lanes()); }
BUILTIN uint4 get_sub_group_eq_mask(void) { return as_mask(1u << lane()); }
BUILTIN uint4 get_sub_group_lt_mask(void) { return as_mask(lanes_below(lane())); }
BUILTIN uint4 get_sub_group_le_mask(void) { return as_mask(lanes_below(lane() + 1)); }
BUILTIN uint4 get_sub_group_ge_mask(void) { return as_mask(all_lanes() & ~lanes_below(lane())); }
BUILTIN uint4 get_sub_group_gt_mask(void) { return as_mask(all_lanes() & ~lanes_below(lane() + 1)); }

#define LOGICAL(op) \
    BUILTIN int sub_group_reduce_logical_##op(int p) { return sub_group_non_uniform_reduce_##op(p != 0) & 1; } \
    BUILTIN int sub_group_scan_inclusive_logical_##op(int p) { return sub_group_non_uniform_scan_inclusive_##op(p != 0) & 1; } \
    BUILTIN int sub_group_scan_exclusive_logical_##op(int p) { return sub_group_non_uniform_scan_exclusive_##op(p != 0) & 1; } \
    BUILTIN int sub_group_clustered_reduce_logical_##op(int p, uint size) { return sub_group_clustered_reduce_##op(p != 0, size) & 1; }
LOGICAL(and) LOGICAL(or) LOGICAL(xor)

#define SHUFFLES(T) \
    BUILTIN T sub_group_broadcast_first(T x) { return sub_group_broadcast(x, ctz(ballot(true))); } \
    BUILTIN int sub_group_all_equal(T x) { return sub_group_all(x == sub_group_broadcast_first(x)); } \
    BUILTIN T sub_group_shuffle_xor(T x, uint mask) { return sub_group_shuffle(x, lane() ^ mask); } \
    BUILTIN T sub_group_shuffle_up(T x, uint delta) { return sub_group_shuffle(x, lane() - delta); } \
    BUILTIN T sub_group_shuffle_down(T x, uint delta) { return sub_group_shuffle(x, lane() + delta); } \
    BUILTIN T sub_group_clustered_rotate(T x, int delta, uint size) { \
        return sub_group_shuffle(x, bitselect(lane(), lane() + delta, size - 1)); \
    } \
    BUILTIN T sub_group_rotate(T x, int delta) { return sub_group_clustered_rotate(x, delta, get_max_sub_group_size()); } \
    BUILTIN T sub_group_shuffle_down(T current, T next, uint delta) { \
        uint size = get_max_sub_group_size(), from = lane() + delta; \
        T near = sub_group_shuffle(current, from & (size - 1)), far = sub_group_shuffle(next, from & (size - 1)); \
        return from < size ? near : far; \
    } \
    BUILTIN T sub_group_shuffle_up(T previous, T current, uint delta) { \
        return sub_group_shuffle_down(previous, current, get_max_sub_group_size() - delta); \
    }
EACH_NUMBER(SHUFFLES)
