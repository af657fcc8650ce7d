// One step of gravity. A body is its position and, in `w`, its mass.
// Each work-group reads the bodies a tile at a time, through local memory.
kernel void step_bodies(global const float4 *bodies, global float4 *moved, global float4 *velocities,
                        local float4 *tile, uint count, float dt)
{
    const uint own = get_global_id(0), lane = get_local_id(0), width = get_local_size(0);
    const float4 body = bodies[min(own, count - 1)];
    float3 pull = 0;
    for (uint first = 0; first < count; first += width) {
        // Places past the end get a body with no mass.
        tile[lane] = first + lane < count ? bodies[first + lane] : (float4)0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint other = 0; other < width; other++) {
            const float3 apart = tile[other].xyz - body.xyz;
            const float inverse = rsqrt(dot(apart, apart) + 0.01f);
            pull += apart * (tile[other].w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (own < count) {
        velocities[own].xyz += dt * pull;
        moved[own] = (float4)(body.xyz + dt * velocities[own].xyz, body.w);
    }
}
