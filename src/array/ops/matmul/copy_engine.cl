// Hopper's copy engine moves panels of `halves.cl` into local memory, and fills what lies beyond an
// operand with zeros. DEPTH is 64.
//
// It works from a *map* of the operand, whose format only the chip knows. So each work-group has the chip
// write two for its own tile, MAP_BYTES each, into `maps`. Addresses in local memory are numbers of bytes.

#define STAGE_ITEMS (PANEL_ITEMS(A) + PANEL_ITEMS(B))

#define SET_FIELD(field, values) \
    asm volatile("tensormap.replace.tile." #field ".shared::cta.b1024.b32 [%0], " values ";" :: "r"(draft) : "memory");
#define SET_TO(field, values, type, value) \
    asm volatile("tensormap.replace.tile." #field ".shared::cta.b1024." type " [%0], " values ";" :: "r"(draft), value : "memory");

// A whole warp describes `lines` of `items`, which are `pitch` apart. A copy moves a *box* of 64 items from
// each of `box_lines`. `draft` has room for a map.
HELPER void write_map(ulong map, uint draft, __global const item_t *start, uint items, uint lines,
                      long pitch, uint box_lines)
{
    asm volatile("st.shared.u32 [%0], 0;" :: "r"(draft + 4 * LANE) : "memory");
    warp_barrier();
    if (LANE == 0) {
        SET_TO(global_address, "%1", "b64", "l"(start))
        SET_FIELD(rank, "1") // One less than the axes.
        SET_FIELD(box_dim, "0, 64")
        SET_TO(box_dim, "1, %1", "b32", "r"(box_lines))
        SET_TO(global_dim, "0, %1", "b32", "r"(items))
        SET_TO(global_dim, "1, %1", "b32", "r"(lines))
        SET_TO(global_stride, "0, %1", "b64", "l"(pitch * (long)sizeof(item_t)))
        SET_FIELD(element_stride, "0, 1")
        SET_FIELD(element_stride, "1, 1")
        SET_FIELD(elemtype, "1") // 16 bits.
        SET_FIELD(interleave_layout, "0")
        SET_FIELD(swizzle_mode, "3") // The order of chunks that `halves.cl` has.
        SET_FIELD(fill_mode, "0") // Zeros.
    }
    warp_barrier();
    asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned "
                 "[%0], [%1], 128;" :: "l"(map), "r"(draft) : "memory");
    // The assembler does not wait for this fence by itself.
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128; "
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" :: "l"(map) : "memory");
}
#define WRITE_MAP(x, X, extent, map, draft)                                                       \
    write_map(map, draft, (__global const item_t *)x, X##_ALONG_DEPTH ? whole_depth : extent,     \
              X##_ALONG_DEPTH ? extent : whole_depth,                                             \
              X##_ALONG_DEPTH ? plan.x##_stride : plan.x##_depth_stride, X##_ALONG_DEPTH ? X##_EXTENT : DEPTH)

// One work-item starts to copy the panel of terms from `k` on. `arrival` counts its bytes.
#define COPY_PANEL(X, to, map, k, arrival)                                                        \
    {                                                                                             \
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"                     \
                     :: "r"(arrival), "n"(2 * PANEL_ITEMS(X)) : "memory");                        \
        UNROLL for (uint index = 0; index < X##_EXTENT; index += X##_ALONG_DEPTH ? X##_EXTENT : 64) \
            asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes " \
                         "[%0], [%1, {%2, %3}], [%4];"                                            \
                         :: "r"(to + 2 * DEPTH * index), "l"(map), "r"(X##_ALONG_DEPTH ? k : index), \
                            "r"(X##_ALONG_DEPTH ? index : k), "r"(arrival) : "memory");           \
    }

// Waits until both panels have arrived. A stage's uses have the `parity` 0 and 1 in turn.
HELPER void await_stage(uint arrival, uint parity)
{
    uint is_there;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                     : "=r"(is_there) : "r"(arrival), "r"(parity) : "memory");
    } while (!is_there);
}
