// Digests `count` vectors of 64 bytes, in chunks of `per_chunk`. The `lanes` work-items of a chunk
// take its vectors in turn. Each step is a bijection, so one changed word always changes a digest.
__kernel void digest(__global const uint *words, ulong first_word, ulong count, ulong per_chunk,
                     ulong lanes, __global uint *digests)
{
    const ulong item = get_global_id(0), start = item / lanes * per_chunk;
    const ulong end = min(start + per_chunk, count);
    uint16 salt = (uint16)(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16) * 0x9e3779b1u;
    uint16 sum = 0;
    for (ulong at = start + item % lanes; at < end; at += lanes) {
        uint16 mixed = vload16(at, words + first_word) ^ salt;
        mixed = (mixed ^ (mixed >> 16)) * 0x85ebca6bu;
        sum += mixed ^ (mixed >> 13);
        salt += 0xe3779b10u;
    }
    const uint8 eight = sum.lo + sum.hi;
    const uint4 four = eight.lo + eight.hi;
    digests[item] = four.x + four.y + four.z + four.w;
}
