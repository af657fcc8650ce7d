// As search.cl, for many real values on a GPU. Each work-group keeps the last element of every
// `plan.gap` in local memory, where most steps of the searches are then made.
//
// The host defines the element `value`, BATCH, SAMPLES, and FLOAT and PRESENCE (0 or 1).
// The row has fewer than 2^31 elements.

// This keeps samples that are a power of two apart in different banks.
#define SPOT(sample) ((sample) + (sample) / 32)
#define EACH_VALUE UNROLL for (uint k = 0; k < BATCH; k++)
#define IS_PASSED(entry) (((entry) < batch[k]) | (passes_equals[k] & ((entry) == batch[k])))

KERNEL void search_sampled(PARAMETERS)
{
    ARRAYS
    __local value_t samples[SPOT(SAMPLES)];
    const uint gap = plan.gap, length = plan.length, sample_count = length / gap;
    for (uint sample = get_local_id(0); sample < sample_count; sample += WIDTH)
        samples[SPOT(sample)] = load_value(sorted, sample * gap + gap - 1);
    barrier(CLK_LOCAL_MEM_FENCE);

    const ulong crew = get_global_size(0);
    for (ulong first = get_global_id(0); first < plan.count; first += BATCH * crew) {
        value_t batch[BATCH];
        bool is_nan[BATCH], passes_equals[BATCH];
        uint found[BATCH];
        EACH_VALUE {
            batch[k] = load_value(values, (long)min(first + k * crew, plan.count - 1) * plan.step);
            // NaN follows every number.
            is_nan[k] = batch[k] != batch[k];
            passes_equals[k] = is_nan[k] | (plan.is_right != 0);
#if FLOAT
            batch[k] = is_nan[k] ? INFINITY : batch[k];
#endif
            found[k] = 0;
        }
        // Each place is one of `left` from there.
        for (uint left = sample_count + 1; left > 1; left -= left / 2)
            EACH_VALUE {
                const value_t entry = samples[SPOT(found[k] + left / 2 - 1)];
                found[k] += IS_PASSED(entry) ? left / 2 : 0;
            }
        EACH_VALUE found[k] *= gap;
        for (uint left = gap; left > 1; left -= left / 2)
            EACH_VALUE {
                const uint at = found[k] + left / 2 - 1;
                const value_t entry = load_value(sorted, min(at, length - 1));
                found[k] += (at < length) & IS_PASSED(entry) ? left / 2 : 0;
            }
        EACH_VALUE if (first + k * crew < plan.count)
#if PRESENCE
            answers[first + k * crew] = !is_nan[k] & (load_value(sorted, min(found[k], length - 1)) == batch[k]);
#else
            answers[first + k * crew] = is_nan[k] & (plan.is_right != 0) ? length : found[k];
#endif
    }
}
