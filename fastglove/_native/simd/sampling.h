/* From stored records to this epoch's visits.
 *
 * A cell of weight f is visited with a chance p near min(1, f / threshold) ^ power and given the
 * weight f / p, which leaves the expected gradient unchanged. Any p will do, so it comes from the cheap
 * logarithm that a float's bits are; only visited cells pay for the exact one.
 */
INLINE floats visit_chance(const Sampling *s, ints value) {
    const float unit = 1 << 23, one = 127 * unit;
    const float slope = s->power * s->alpha;
    float offset = one - slope * one - (slope * s->log2_x_max + s->power * s->log2_threshold) * unit;
    floats bits = multiply_add(__builtin_convertvector(value, floats), splat(slope), splat(offset));
    return (floats)__builtin_convertvector(maximum(minimum(bits, splat(one)), splat(unit)), ints);
}

/* Each cell has a fixed random phase, so that its visits are spread evenly over the epochs. */
INLINE unsigned visited(const Sampling *s, ints key, floats chance) {
    uints hash = ((uints)key ^ s->salt) * 0x9e3779b1u;
    hash = (hash ^ hash >> 15) * 0x85ebca6bu;
    floats phase = multiply_add(chance, splat(s->epoch), (floats)(hash >> 9 | 0x3f800000u));
    phase -= __builtin_convertvector(__builtin_convertvector(phase, ints), floats);
    unsigned chosen = less_bits((ints)phase, (ints)chance);
    if (s->end_lot - s->first_lot == LOTS) return chosen;
    ints lot = (ints)(hash >> 24);
    return chosen & less_bits(lot, splat_int(s->end_lot)) & ~less_bits(lot, splat_int(s->first_lot));
}

/* One by one, which is several times as fast as the instructions that gather. */
INLINE void scale(const Sampling *s, const Record *records, int32_t count, float *scaled) {
    UNROLLED for (int32_t at = 0; at < count; at++) {
        uint32_t key = records[at].key;
        float value;
        memcpy(&value, &records[at].value, sizeof value);
        scaled[at] = value * (s->row_scales[key >> 16] * s->column_scales[key & 0xffff]);
    }
}

static void sample(const Sampling *sampling, const Record *records, int32_t count, Visits *visits) {
    const Sampling s = *sampling;
    uint32_t *keys = visits->keys;
    float *weights = visits->weights, *targets = visits->targets;
    Record tail[LANES] = {{0}};
    int32_t found = 0;
    if (s.row_scales) scale(&s, records, count, weights);
    for (int32_t at = 0; at < count; at += LANES) {
        const Record *next = records + at;
        if (count - at < LANES) next = memcpy(tail, next, (count - at) * sizeof(Record));
        ints low = (ints)load(next), high = (ints)load(next + LANES / 2);
        ints key = even_lanes(low, high), value = odd_lanes(low, high);
        if (s.row_scales) value = (ints)maximum(load(weights + at), splat(0x1p-126f));
        unsigned chosen = visited(&s, key, visit_chance(&s, value)) & first_lanes(count - at);
        if (s.skip_diagonal) chosen &= less_bits((ints){0}, (key >> 16 ^ key) & 0xffff);
        store_selected(targets + found, value, chosen);
        found += store_selected(keys + found, key, chosen);
    }
    store(targets + found, splat(1));
    for (int32_t at = 0; at < found; at += LANES) {
        floats value = load(targets + at), logarithm = logarithm_2(value);
        floats power = minimum((logarithm - s.log2_x_max) * s.alpha, splat(0));
        store(weights + at, power_of_2(maximum(power, splat(-100))) / visit_chance(&s, (ints)value));
        store(targets + at, logarithm * LN_2);
    }
    visits->count = found;
}
