// Each complex number of `terms` times i.
HELPER vector_t turned(vector_t terms)
{
    vector_t result;
    result.even = -terms.odd;
    result.odd = terms.even;
    return result;
}
