/* The fast rule: AdaGrad with one accumulator a vector, and a bounded step.
 *
 * The visits are cut into groups of up to four cells of one row, and a batch takes one group from
 * each quarter of them. So no branch follows the rows' lengths, the dot products do not wait for
 * each other, and the scalar arithmetic is done once, with a lane for each cell.
 */
enum { SQUARED, LOGISTIC };
enum { GROUPS = 4, BATCH = GROUP * GROUPS, PAIR = 2 };
enum { LONG_ROW = 192 }; /* from here, sparing the spare lanes is worth a mispredicted branch */
enum { LINES_AHEAD = 7 }; /* about the records that a batch was sampled from */

static void measure_norms(const Rule *rule, Block block, int32_t count) {
    for (int32_t word = 0; word < count; word++) {
        const float *vector = block.vectors + (size_t)word * rule->stride;
        block.scalars[word].squared_norm = dot_product(vector, vector, rule->stride);
    }
}

/* A group starts with each row, and at every fourth visit. Returns the number of batches. */
INLINE int32_t find_groups(const Visits *visits) {
    uint32_t *keys = visits->keys, *starts = visits->group_starts;
    int32_t count = visits->count, groups = 0;
    for (int k = 0; k < GROUP; k++) keys[count + k] = keys[count - 1];
    starts[groups++] = 0;
    for (int32_t at = 1; at < count; at += LANES) {
        uints change = ((uints)load(keys + at) ^ (uints)load(keys + at - 1)) >> 16;
        unsigned chosen = less_bits((ints){0}, (ints)change) | 0x8888;
        groups += store_selected(starts + groups, lane_numbers() + at, chosen & first_lanes(count - at));
    }
    for (int k = 0; k < WIDEST; k++) starts[groups + k] = count; /* empty ones, to look ahead into */
    return (groups + GROUPS - 1) / GROUPS;
}

/* A batch's cells. A group's spare lanes hold the visits that follow it, with no weight. */
typedef struct {
    uint32_t keys[BATCH], rows[BATCH], columns[BATCH]; /* the last two are where the vectors begin */
    float weights[BATCH], targets[BATCH];
} __attribute__((aligned(64))) Cells;

INLINE void take_cells(const Visits *visits, const uint32_t *starts, size_t apart, uint32_t stride, Cells *cells) {
    UNROLLED for (int at = 0; at < BATCH; at += LANES, starts += QUADS * apart) {
        floats key = FROM_QUADS(q, visits->keys + starts[q * apart]), bounds = FROM_QUADS(q, starts + q * apart);
        ints live = (ints)EACH(bounds, 0) + (lane_numbers() & 3) < (ints)EACH(bounds, 1);
        store(cells->keys + at, key);
        store(cells->rows + at, (floats)(((uints)EACH(key, 0) >> 16) * stride));
        uints fetched = (uints)live | -(uint32_t)(stride < LONG_ROW); /* or else the block's first column */
        store(cells->columns + at, (floats)(((uints)key & 0xffff & fetched) * stride));
        store(cells->weights + at, (floats)((ints)FROM_QUADS(q, visits->weights + starts[q * apart]) & live));
        store(cells->targets + at, (floats)((ints)FROM_QUADS(q, visits->targets + starts[q * apart]) & live));
    }
}

/* What the first pass over a batch's vectors finds, and what the second is to do. */
typedef struct {
    floats dots[GROUPS], row_squares[GROUPS]; /* each group's, yet to be added across its quads */
    float row_steps[BATCH], column_steps[BATCH];
    quad row_changes[GROUPS], column_changes[GROUP][GROUPS]; /* of their Scalars */
} Steps;

/* A pair of groups, from `first` on: one has too few sums to keep the multipliers busy. */
INLINE void multiply(size_t stride, const Cells *cells, int first, Block rows, Block columns, Steps *steps) {
    const float *row[PAIR], *column[PAIR * GROUP];
    floats squares[PAIR], products[PAIR * GROUP];
    UNROLLED for (int g = 0; g < PAIR; g++) {
        row[g] = rows.vectors + cells->rows[(first + g) * GROUP];
        floats w = load(row[g]);
        squares[g] = w * w;
        UNROLLED for (int k = g * GROUP; k < (g + 1) * GROUP; k++) {
            column[k] = columns.vectors + cells->columns[first * GROUP + k];
            products[k] = w * load(column[k]);
        }
    }
    for (size_t d = LANES; d < stride; d += LANES) UNROLLED for (int g = 0; g < PAIR; g++) {
        floats w = load(row[g] + d);
        squares[g] = multiply_add(w, w, squares[g]);
        UNROLLED for (int k = g * GROUP; k < (g + 1) * GROUP; k++)
            products[k] = multiply_add(w, load(column[k] + d), products[k]);
    }
    UNROLLED for (int g = 0; g < PAIR; g++) {
        steps->dots[first + g] = total_each(products + g * GROUP);
        steps->row_squares[first + g] = squares[g];
    }
}

/* The steps of one register's groups, from `first` on. Returns each cell's loss. */
INLINE floats decide(const int error_kind, const int learn, const Rule *rule, const Cells *cells, int first,
                     Block rows, Block columns, Steps *steps) {
    enum { BIAS, BIAS_SQUARES, VECTOR_SQUARES, SQUARED_NORM }; /* as in Scalars */
    const int at = first * GROUP;
    const uint32_t *keys = cells->keys + at;
    floats own = FROM_QUADS(q, rows.scalars + (keys[q * GROUP] >> 16)), other[GROUP];
    UNROLLED for (int k = 0; k < GROUP; k++) other[k] = FROM_QUADS(q, columns.scalars + (keys[q * GROUP + k] & 0xffff));
    transpose(other);

    floats weight = load(cells->weights + at), target = load(cells->targets + at);
    floats dot = add_quads(steps->dots + first), biases = EACH(own, BIAS) + other[BIAS];
    floats error, loss, curvature;
    if (error_kind == SQUARED) {
        error = dot + (biases - target);
        loss = 0.5f * weight * error * error;
        curvature = weight;
    } else {
        floats score = maximum(splat(-30), minimum(splat(30), dot + biases));
        floats odds = 1.0f + power_of_2(score * (-1 / LN_2));
        error = 1.0f / odds - target;
        loss = weight * (LN_2 * logarithm_2(odds) + (1.0f - target) * score);
        curvature = 0.25f * weight;
    }
    if (!learn) return loss;

    floats row_norm = quad_totals(add_quads(steps->row_squares + first));
    floats column_norm = maximum(splat(0), other[SQUARED_NORM]), roots = inverse_root(own);
    floats row_rate = rule->rate * EACH(roots, VECTOR_SQUARES);
    floats row_bias_rate = rule->bias_rate * EACH(roots, BIAS_SQUARES);
    floats column_rate = rule->rate * inverse_root(other[VECTOR_SQUARES]);
    floats column_bias_rate = rule->bias_rate * inverse_root(other[BIAS_SQUARES]);

    /* A step may change a cell's error by at most `limit` times that error. A row moves for all
     * its group's cells together, and may be in several of the groups. */
    ints groups = {0};
    UNROLLED for (int g = 0; g < GROUPS; g++) groups -= (uints)load(cells->rows + at) == cells->rows[g * GROUP];
    floats row_gain = __builtin_convertvector(groups, floats) * curvature * (row_rate * column_norm + row_bias_rate);
    floats gain = quad_totals(row_gain) + curvature * (column_rate * row_norm + column_bias_rate);
    floats gradient = error * (weight * (rule->limit / maximum(gain, splat(rule->limit))));
    floats column_step = -gradient * column_rate;
    store(steps->row_steps + at, -gradient * row_rate);
    store(steps->column_steps + at, column_step);

    floats squared = gradient * gradient, scaled = squared * (rule->rate * rule->rate / rule->dim);
    floats of_row[] = {-gradient * row_bias_rate, squared, scaled * column_norm, splat(0)};
    /* |c + s w|^2 follows from what is at hand, which saves a pass over the column. */
    floats of_column[] = {-gradient * column_bias_rate, squared, scaled * row_norm,
                          column_step * (2.0f * dot + column_step * row_norm)};
    store(steps->row_changes + first, total_each(of_row));
    transpose(of_column);
    UNROLLED for (int k = 0; k < GROUP; k++) store(steps->column_changes[k] + first, of_column[k]);
    return loss;
}

INLINE void change(Scalars *scalars, quad by) {
    by += load_quad(scalars);
    memcpy(scalars, &by, sizeof by);
}

/* Meanwhile the `next` batch's columns come from the cache, and a `later` one's row from memory. */
INLINE void move_group(const int width, size_t stride, const Cells *cells, const Cells *next, const Cells *later, int group,
                       Block rows, Block columns, const Steps *steps) {
    const int at = group * GROUP;
    float *row = rows.vectors + cells->rows[at], *later_row = rows.vectors + later->rows[at];
    float *column[GROUP], *next_column[GROUP];
    floats to_row[GROUP], to_column[GROUP];
    UNROLLED for (int k = 0; k < GROUP; k++) {
        column[k] = columns.vectors + cells->columns[at + k];
        next_column[k] = columns.vectors + next->columns[at + k];
        to_row[k] = splat(steps->row_steps[at + k]);
        to_column[k] = splat(steps->column_steps[at + k]);
    }
    size_t d = 0;
    do {
        floats w = load(row + d), moved = w;
        __builtin_prefetch(later_row + d, 1);
        UNROLLED for (int k = 0; k < GROUP; k++) __builtin_prefetch(next_column[k] + d, 1);
        UNROLLED for (int k = 0; k < width; k++) {
            floats c = load(column[k] + d);
            moved = multiply_add(to_row[k], c, moved);
            store(column[k] + d, multiply_add(to_column[k], w, c));
        }
        store(row + d, moved);
    } while ((d += LANES) < stride);
    __builtin_prefetch(rows.scalars + (later->keys[at] >> 16), 1);
    change(rows.scalars + (cells->keys[at] >> 16), steps->row_changes[group]);
    UNROLLED for (int k = 0; k < GROUP; k++)
        change(columns.scalars + (cells->keys[at + k] & 0xffff), steps->column_changes[k][group]);
}

INLINE double update(const int error_kind, const int learn, const Rule *given, const Visits *all,
                     Block rows, Block columns, const char *upcoming) {
    const Rule rule = *given;
    const Visits visits = *all;
    if (visits.count == 0) return 0;

    const uint32_t batches = find_groups(&visits);
    floats loss = {0};
    Cells ring[4];
    for (int n = 0; n < 2; n++) take_cells(&visits, visits.group_starts + n, batches, rule.stride, ring + n);
    for (uint32_t n = 0; n < batches; n++, upcoming += LINES_AHEAD * 64) {
        Cells *cells = ring + n % 4, *next = ring + (n + 1) % 4, *later = ring + (n + 2) % 4;
        Steps steps;
        UNROLLED for (int g = 0; g < GROUPS; g += PAIR) multiply(rule.stride, cells, g, rows, columns, &steps);
        UNROLLED for (int g = 0; g < GROUPS; g += QUADS)
            loss += decide(error_kind, learn, &rule, cells, g, rows, columns, &steps);
        take_cells(&visits, visits.group_starts + n + 2, batches, rule.stride, later);
        UNROLLED for (int line = 0; line < LINES_AHEAD; line++) __builtin_prefetch(upcoming + 64 * line, 0, 2);
        UNROLLED for (int g = 0; g < GROUPS * learn; g++) {
            const float *weights = cells->weights + g * GROUP;
#define MOVE(width) move_group(width, rule.stride, cells, next, later, g, rows, columns, &steps)
            if (rule.stride < LONG_ROW || weights[2] != 0 || weights[3] != 0) MOVE(4);
            else if (weights[1] != 0) MOVE(2);
            else MOVE(1);
#undef MOVE
        }
    }
    return total(loss);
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
