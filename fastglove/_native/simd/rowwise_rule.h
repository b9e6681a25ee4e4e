/* The fast rule: AdaGrad with one accumulator a vector, and a bounded step.
 *
 * Up to BATCH consecutive cells of one row are learned from at once. Their dot products then do
 * not wait for each other, and the scalar arithmetic is done once, with a lane for each cell.
 */
enum { SQUARED, LOGISTIC, RUNS_AHEAD = 3 };

static void measure_norms(const Rule *rule, Block block, int32_t count) {
    for (int32_t word = 0; word < count; word++) {
        const float *vector = block.vectors + (size_t)word * rule->stride;
        block.scalars[word].squared_norm = dot_product(vector, vector, rule->stride);
    }
}

INLINE cells load_cells(const void *source) {
    cells value;
    memcpy(&value, source, sizeof value);
    return value;
}

/* One batch of `count` cells, computed in `width` lanes; returns each cell's loss. Spare lanes
 * repeat the last column, with no weight. */
INLINE cells step(const int error_kind, const int learn, const int width, const Rule *rule,
                  const Visits *visits, int32_t at, int count, float *row, Scalars *own,
                  Block columns) {
    static const int32_t lane_mask[2 * BATCH] = {-1, -1, -1, -1, -1, -1, -1, -1};
    const size_t stride = rule->stride;
    const cells zero = {0};
    float *column[BATCH];
    Scalars *scalars[BATCH];
    UNROLLED for (int k = 0; k < BATCH; k++) {
        size_t index = visits->keys[at + (k < width && k < count ? k : count - 1)] & 0xffff;
        column[k] = columns.vectors + index * stride;
        scalars[k] = columns.scalars + index;
    }

    floats products[BATCH] = {{0}}, row_squares = {0};
    for (size_t d = 0; d < stride; d += LANES) {
        floats w = load(row + d);
        row_squares = multiply_add(w, w, row_squares);
        UNROLLED for (int k = 0; k < width; k++)
            products[k] = multiply_add(w, load(column[k] + d), products[k]);
    }
    cells dot = total_each(products, width);
    CellScalars other = load_scalars(scalars);
    /* The arithmetic below leaves the memory idle, so the next columns can be on their way. */
    UNROLLED for (int k = 0; k < width; k++)
        prefetch_row(columns.vectors + (visits->keys[at + count + k] & 0xffff) * stride, stride);

    cell_ints live = (cell_ints)load_cells(lane_mask + BATCH - count);
    cells weight = (cells)((cell_ints)load_cells(visits->weights + at) & live);
    cells target = (cells)((cell_ints)load_cells(visits->targets + at) & live);
    cells error, loss, curvature;
    if (error_kind == SQUARED) {
        error = dot + (own->bias + other.bias - target);
        loss = 0.5f * weight * error * error;
        curvature = weight;
    } else {
        cells score = dot + (own->bias + other.bias);
        score = cell_maximum(zero - 30.0f, cell_minimum(zero + 30.0f, score));
        cells odds = 1.0f + cell_exp2(score * (-1 / LN_2));
        error = 1.0f / odds - target;
        loss = weight * (LN_2 * cell_log2(odds) + (1.0f - target) * score);
        curvature = 0.25f * weight;
    }
    if (!learn) return loss;

    float row_norm = total(row_squares);
    cells row_rate = rule->rate * cell_inverse_root(own->vector_squares - zero);
    cells row_bias_rate = rule->bias_rate * cell_inverse_root(own->bias_squares - zero);
    cells column_rate = rule->rate * cell_inverse_root(other.vector_squares);
    cells column_bias_rate = rule->bias_rate * cell_inverse_root(other.bias_squares);

    /* A step may change a cell's error by at most `limit` times that error. The row moves for
     * all the batch's cells together, so its share is their sum. */
    cells row_gain = cell_total(curvature * (row_rate * other.squared_norm + row_bias_rate));
    cells gain = row_gain + curvature * (column_rate * row_norm + column_bias_rate);
    cells gradient = error * (weight * (rule->limit / cell_maximum(gain, rule->limit - zero)));

    cells row_step = -gradient * row_rate, column_step = -gradient * column_rate;
    float half_moved[HELD_CELLS < BATCH ? LONGEST_ROW : 1] __attribute__((aligned(64)));
    UNROLLED for (int first = 0; first < width; first += HELD_CELLS) {
        const int last = first + HELD_CELLS < width ? first + HELD_CELLS : width;
        /* With few registers the batch goes in halves, which both see the row as it was. */
        const float *from = first ? half_moved : row;
        float *to = last < width ? half_moved : row;
        floats to_row[BATCH], to_column[BATCH];
        UNROLLED for (int k = first; k < last; k++) {
            to_row[k] = splat(row_step[k]);
            to_column[k] = splat(column_step[k]);
        }
        for (size_t d = 0; d < stride; d += LANES) {
            floats w = load(row + d), moved = load(from + d);
            UNROLLED for (int k = first; k < last; k++) {
                floats c = load(column[k] + d);
                moved = multiply_add(to_row[k], c, moved);
                store(column[k] + d, multiply_add(to_column[k], w, c));
            }
            store(to + d, moved);
        }
    }

    cells squared = gradient * gradient, scaled = squared * (rule->rate * rule->rate / rule->dim);
    own->bias -= cell_total(gradient * row_bias_rate)[0];
    own->bias_squares += cell_total(squared)[0];
    own->vector_squares += cell_total(scaled * other.squared_norm)[0];
    other.bias -= gradient * column_bias_rate;
    other.bias_squares += squared;
    other.vector_squares += scaled * row_norm;
    /* |c + s w|^2 follows from what is at hand, which saves a pass over the column. */
    other.squared_norm =
        cell_maximum(zero, other.squared_norm + column_step * (2.0f * dot + column_step * row_norm));
    store_scalars(scalars, other, width); /* last lane first, so that spare lanes lose */
    return loss;
}

INLINE double update(const int error_kind, const int learn, const Rule *given, const Visits *all,
                     Block rows, Block columns, const char *upcoming) {
    const Rule rule = *given;
    const Visits visits = *all;
    if (visits.count == 0) return 0;

    int32_t runs = 1;
    uint32_t *starts = visits.run_starts;
    ints lane;
    for (int k = 0; k < LANES; k++) lane[k] = k;
    starts[0] = 0;
    for (int32_t at = 1; at < visits.count; at += LANES) {
        uints change = ((uints)load(visits.keys + at) ^ (uints)load(visits.keys + at - 1)) >> 16;
        unsigned chosen = less_bits((ints){0}, (ints)change) & first_lanes(visits.count - at);
        runs += store_selected(starts + runs, lane + at, chosen);
    }
    starts[runs] = visits.count;

    cells loss = {0};
    for (int32_t run = 0; run < runs; run++) {
        if (run + RUNS_AHEAD < runs) {
            size_t later = visits.keys[starts[run + RUNS_AHEAD]] >> 16;
            prefetch_row(rows.vectors + later * rule.stride, rule.stride);
            __builtin_prefetch(rows.scalars + later, 1);
        }
        int32_t at = starts[run], end = starts[run + 1];
        size_t index = visits.keys[at] >> 16;
        float *row = rows.vectors + index * rule.stride;
        Scalars own = rows.scalars[index];
#define STEP(width, count) step(error_kind, learn, width, &rule, &visits, at, count, row, &own, columns)
        for (; end - at >= BATCH; at += BATCH, upcoming += 192) {
            UNROLLED for (int line = 0; line < 3; line++) __builtin_prefetch(upcoming + 64 * line, 0, 2);
            loss += STEP(BATCH, BATCH);
        }
        int left = end - at;
        if (left > 4) loss += STEP(BATCH, left);
        else if (left > 2) loss += STEP(4, left);
        else if (left > 0) loss += STEP(2, left);
#undef STEP
        if (learn) rows.scalars[index] = own;
    }
    return cell_total(loss)[0];
}

#define UPDATE(name, error_kind, learn)                                                          \
    static double name(const Rule *rule, const Visits *visits, Block rows, Block columns,        \
                       const char *upcoming) {                                                   \
        return update(error_kind, learn, rule, visits, rows, columns, upcoming);                 \
    }
UPDATE(learn_squared, SQUARED, 1)
UPDATE(measure_squared, SQUARED, 0)
UPDATE(learn_logistic, LOGISTIC, 1)
UPDATE(measure_logistic, LOGISTIC, 0)
