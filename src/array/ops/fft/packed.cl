// Makes the first half of a real sequence's transform from the transform of its pairs. A work-item takes
// a chunk of the frequencies k up to a quarter of the length, each with its mirror image.
KERNEL void unpack(PARAMETERS)
{
    ARRAYS
    const ulong pairs = plan.pairs, in_a_row = pairs / 2 + 1;
    const ulong first = get_global_id(0) * plan.chunk_length;
    if (first >= plan.rows * in_a_row)
        return;
    ulong left = min(plan.chunk_length, plan.rows * in_a_row - first), k = first % in_a_row;
    input += first / in_a_row * pairs, output += first / in_a_row * (pairs + 1);
    for (; left > 0; input += pairs, output += pairs + 1, k = 0)
        for (; left > 0 && k < in_a_row; k++, left--) {
            const complex_t own = input[k] * halved_scale, mirrored = input[k ? pairs - k : 0] * halved_scale;
            // The transforms of the elements at even positions, and of those at odd ones.
            const complex_t even = (complex_t)(own.x + mirrored.x, own.y - mirrored.y);
            const complex_t odd = (complex_t)(own.y + mirrored.y, mirrored.x - own.x);
            complex_t root;
            FIND_TURN(ulong, k, root.x, root.y)
            const complex_t turned = root.xx * odd + root.yy * (complex_t)(-odd.y, odd.x);
            const complex_t low = even + turned, high = even - turned;
            output[pairs - k] = (complex_t)(high.x, k ? -high.y * sign : 0);
            output[k] = (complex_t)(low.x, k ? low.y * sign : 0);
        }
}
