// Makes all the claims of an assignment in global memory. The host adds claims.cl.

KERNEL void claim(PARAMETERS)
{
    ARRAYS
    claim_places(plan, claims, indices,
#ifdef KEEPS_POSITIONS
                 positions,
#endif
                 get_global_id(0), get_global_size(0));
}
