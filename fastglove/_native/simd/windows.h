/* Counting's inner loop: the words around each position, with the weight of their distance. */
enum { POSITIONS_AHEAD = WIDEST, IDS_PER_LINE = 16, MOST_AHEAD = 32 };

/* Lists the neighbours with an id up to `last_id`, and returns how many there are. */
static int32_t gather_neighbours(const Windows *windows, const uint32_t *positions, int32_t count,
                                 int32_t last_id, int32_t *ids, uint32_t *weights) {
    const Windows w = *windows;
    const ints bound = splat_int(last_id + 1), last_word = splat_int(DOCUMENT_END - 1);
    /* Whole vectors are loaded, and one line that was not fetched ahead would stall them all. */
    const int loaded = w.window > MOST_AHEAD ? MOST_AHEAD : (w.window + LANES - 1) / LANES * LANES;
    int32_t found = 0;
    for (int32_t n = 0; n < count; n++) {
        const int32_t *centre = w.ids + positions[n], *later = w.ids + positions[n + POSITIONS_AHEAD];
        for (int at = -loaded; at < loaded * w.both_sides; at += IDS_PER_LINE)
            __builtin_prefetch(later + at);
        __builtin_prefetch(later + loaded * w.both_sides);
        for (int side = 0; side <= w.both_sides; side++) {
            for (int near = 0; near < w.window; near += LANES) {
                ints around = (ints)load(side ? centre + 1 + near : centre - near - LANES);
                unsigned ends = less_bits(last_word, around), reach = first_lanes(w.window - near);
                const uint32_t *weight = w.rising + near;
                if (side) {
                    reach &= (ends & -ends) - 1;
                } else { /* the nearest word is in the last lane */
                    int blocked = 31 - __builtin_clz(ends << 1 | 1);
                    reach = (reach << (LANES - __builtin_popcount(reach))) >> blocked << blocked;
                    weight = w.falling + w.padded_window - near - LANES;
                }
                unsigned chosen = less_bits(around, bound) & reach;
                store_selected(weights + found, (ints)load(weight), chosen);
                found += store_selected(ids + found, around + *centre * w.table_width, chosen);
                if (near + LANES >= w.window || ends) break;
            }
        }
    }
    return found;
}
