// Merges each item into the words of its place. A work-group takes one chunk.
//
// Atomic operations on one word take turns, and far quicker ones in local memory. So the group keeps
// the words of some places by itself, each in the slot that its low bits name. Where the slots are too
// few, a sample of the chunk decides, which favours the places that are picked most.
//
// The host defines the element `start`, OWN_WORDS and BATCH.

#define PLACE(row, column) \
    (uint)min((ulong)(load_start(starts, (row) * plan.start_step) + (column) * plan.gap), plan.length - 1)
#define IS_OWN(place) (owners[(place) & (slots - 1)] == (place))
#define OWN(place) (own + ((place) & (slots - 1)) * words)
#define SHARED(place) (table + (place) * words)
#define EACH_OF_BATCH UNROLL for (uint k = 0; k < BATCH; k++)

#if IS_SUM
// Adds `piece` to one of `count` words, and its carries to the next.
#define DEFINE_ADD(name, space)                                                    \
    HELPER void name(space uint *words, uint count, uint word, int piece)          \
    {                                                                              \
        ROLLED for (; word < count && piece != 0; word++)                          \
            piece = carry_of(atomic_add(words + word, (uint)piece), piece);        \
    }
DEFINE_ADD(add_to_shared, __global)
DEFINE_ADD(add_to_own, __local)
#endif

KERNEL void collect_totals(PARAMETERS)
{
    ARRAYS
    __local uint owners[OWN_WORDS];
    const uint id = get_local_id(0), slots = plan.slots, words = plan.words, columns = plan.columns;
    const uint first = get_group_id(0) * plan.chunk_length, end = min(first + plan.chunk_length, plan.count);
    __local uint *own = owners + slots;
    for (uint at = id; at < slots * (1 + words); at += WIDTH)
        owners[at] = at < slots ? at : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint sample = id; sample < (slots < plan.length ? slots : 0); sample += WIDTH) {
        const uint at = first + mul_hi(sample * 0x9E3779B9u, end - first), row = ROW_OF(at);
        const uint place = PLACE(row, at - row * columns);
        atomic_xchg(owners + (place & (slots - 1)), place);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint lanes = 1 << plan.lane_bits, step = WIDTH >> plan.lane_bits;
    for (uint at = first + (id >> plan.lane_bits); at < end; at += BATCH * step) {
        uint places[BATCH];
        number_t batch[BATCH];
        EACH_OF_BATCH {
            const uint inside = min(at + k * step, end - 1), row = ROW_OF(inside);
            places[k] = PLACE(row, inside - row * columns);
            batch[k] = ITEM(row, inside - row * columns);
        }
#if IS_SUM
        EACH_OF_BATCH batch[k] = at + k * step >= end ? 0 : IS_REVERSED ? negated(batch[k]) : batch[k];
        // All of a batch's additions start before any is waited for.
        ROLLED for (uint part = id & (lanes - 1); part < PIECES; part += lanes) {
            int pieces[BATCH], olds[BATCH];
            EACH_OF_BATCH {
                const uint word = first_word(batch[k], plan.lowest) + part;
                pieces[k] = word < words ? piece_of(batch[k], word, plan.lowest) : 0;
                olds[k] = pieces[k] == 0 ? 0
                    : IS_OWN(places[k]) ? atomic_add(OWN(places[k]) + word, (uint)pieces[k])
                    : atomic_add(SHARED(places[k]) + word, (uint)pieces[k]);
            }
            EACH_OF_BATCH {
                const uint next = first_word(batch[k], plan.lowest) + part + 1;
                const int carry = carry_of(olds[k], pieces[k]);
                if (carry != 0 && IS_OWN(places[k]))
                    add_to_own(OWN(places[k]), words, next, carry);
                else if (carry != 0)
                    add_to_shared(SHARED(places[k]), words, next, carry);
            }
        }
#else
        EACH_OF_BATCH {
            const ulong key = key_of(batch[k]);
            const uint word = plan.word, piece = key >> 32 * word;
            if (word + 1 < words && SHARED(places[k])[1] != key >> 32)
                continue;
            if (IS_OWN(places[k]))
                atomic_max(OWN(places[k]) + word, piece);
            else
                atomic_max(SHARED(places[k]) + word, piece);
        }
#endif
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint at = id; at < slots * words; at += WIDTH) {
        const uint slot = at / words, word = at - slot * words;
        if (own[at] == 0)
            continue;
#if IS_SUM
        add_to_shared(SHARED(owners[slot]), words, word, own[at]);
#else
        atomic_max(SHARED(owners[slot]) + word, own[at]);
#endif
    }
}
