"""Every number that was chosen by measuring the vectors, with its reason.

After a change here, run `make quality`. What a user can set is in `settings.py`.
"""

# How long to train
EPOCHS = {"glove": 8, "skipgram": 10}  # more gain under .005 of the mean score
TIED_EPOCHS = {"glove": 11, "skipgram": 8}  # a tied epoch visits only half the cells
BLENDED_EPOCHS = 6  # of tied skip-gram; the later ones only take out noise, as blending does
STANFORD_EPOCHS, STANFORD_RATE = 15, 0.05  # those of its demo
WARMUP = 8  # GloVe finds the broad structure at a quarter of skip-gram's cost
WARM_OFFSET = 1.2  # its square is about what skip-gram would first have to take off every score
# Below this many cells, passes grow by this power, up to sixfold: they are needed, and cheap.
ENOUGH_CELLS, PASSES_POWER, MOST_PASSES = 40e6, 0.3, 6
SPARSE_ROW = 100  # cells; in shorter rows, more passes of GloVe only learn their noise

# Steps
RATES = {"glove": 0.22, "skipgram": 0.2}
BLENDED_CELLS, BLENDED_RATES = (30e6, 150e6), (0.3, 0.2)  # its few epochs, by the counts' size
RATE_POWER = 0.4  # GloVe's rate falls with more epochs than usual, or it overfits
FULL_ROW, SLOWEST_BIAS = 1000, 0.1  # in sparser rows, fast biases absorb which cells are there
STEP_BOUND = 1.5  # below 2, a step cannot make its own cell's error grow
USUAL_WEIGHT = 0.1  # about the mean weight of text's cells, to which the rates are tuned

# Which cells are visited: those below this many times the mean weight, only in some epochs.
VISIT_WEIGHTS = {"glove": (4, 10), "skipgram": (1.3, 2)}
VISIT_POWERS = {"glove": 0.6, "skipgram": 1}  # of the chance; GloVe's light cells err the most
VISIT_ROWS = (600, 900)  # the cells for each word at which those hold, since long rows repeat
SAMPLED_CELLS = (100e3, 300e3)  # sampling fades in; below, visiting every cell costs nothing

# Cells' weights
FLAT_SPREAD = 0.5  # of the log counts; with less, GloVe's loss finds almost nothing to fit
X_MAX = 10.0  # Stanford's demo has it; the paper's 100 suits only billions of tokens
ALPHAS = {"glove": 0.75, "skipgram": 0.58}  # the paper's; a lower one helps word pairs
BLENDED_ALPHA = 0.7  # skip-gram's; blending helps the pairs, and this keeps the analogies
# To skip-gram, cells past the cap look alike, so it is a multiple of the count at this quantile.
# Large counts can bear a higher one, which gains semantic analogies.
CAPPED_QUANTILE, LARGE_COUNTS, CAP_MARGINS = 0.99, (8, 18), (2, 7)
SUBSAMPLE = 1e-4  # skip-gram's, as tuned word2vec has it
SPARED_SUM = 600  # thinning spares words seen about 100 times, or small texts would lose them all
NOISE_POWERS = (1, 0.5)  # of a word's and a context's mass; 0.5 scores better than word2vec's 0.75
NEGATIVE_DRAWS = 2  # for each positive; further negatives come as weight, and cost no time
FEWEST_DRAWS = 1000  # in an epoch, or a tiny matrix's loss would be mostly chance

# Tying
NEGATIVE_SHARE = 0.07  # of the dimensions, for negative eigenvalues; more only lowers the loss
TIE_POWER = 0.7  # the side that saw more of a word's cells counts for more, but not in proportion
STRETCH = {"glove": 1.6, "skipgram": 2.0}  # the more, the more the sum keeps the negative ones

# Finishing
ORIGIN_SHARE = 0.7  # going all the way gains more on word pairs, but loses analogies
BLEND_RARITY = 0.33  # the power by which rare words, whose own vectors are noisier, blend more
CONTEXT_RARITY = 0.2  # the power by which a rare neighbour says more than a frequent one
RAREST = 0.01  # of the mean mass; a rarer word's contexts are no better than its own vector
WEIGHT_POWER = 0.6  # of a word's count, in finding axes: rare words' noise should not shape them
FIRST_WHITENING, WHITENING = 0.15, 0.2  # the first helps analogies, and the second word pairs

# Spelling
SPELLING_PENALTY = 0.25  # of the ridge: less learns words by heart, and more blurs them
SPELLING_STEPS, TRIAL_STEPS = 7, 3  # of conjugate gradients; more change no score
TRUSTED_COUNT = 1.7  # times the mean count; rarer words teach spelling less
FULL_AGREEMENT = 0.2  # of spelling with held-out words; languages reach 0.4 or 0.5
AGREEMENTS = (-0.5, 0.45)  # the cosines at which a word takes none of its prediction, and all
NOISY_COUNT = 5  # a word seen so often has half a cosine added to its agreement
MEAN_COUNTS, SPELLING_SHARES = (150, 450), (3.6, 1.9)  # with more text, words need less help
USUAL_COUNT, SPELLING_RARITY = 200, 0.15  # those shares are at this count, and grow by this power

# Word order
FUNCTION_WORDS, ORDER_DIMENSIONS = 64, 16  # three times the words gain .002 on analogies
ORDER_SHARE = 0.35  # more gains syntactic analogies, and loses word pairs
ORDER_FADING, UNSEEN_ORDER = 1.5, 0.6  # rare and unseen words take less, and so stay near their kin

# The rarity axis
RARE_SHARE, MOST_RARE_COUNT = 0.01, 50  # rare words make up this share of the text
RARITY_DEPTHS = (0.35, 0.5)  # by MEAN_COUNTS; deeper clears more answers, but parts words from kin
RARITY_REACH, RARITY_STEEPNESS = 4.5, 0.8  # half the depth is at this many times a rare count
FREQUENT_SIDE = 0.18  # shifts all, so that rare words are not drawn to each other
UNSEEN_RARITY = 0.015  # for each n-gram, which puts an unseen word among the middling ones
FEWEST_AXES = 16  # with fewer, the weakest is worth more than the rarity axis

# Updates
# Of a fresh word's steps; with more, an update undoes more than it teaches.
KNOWN_STEP = {"glove": 0.15, "skipgram": 0.2}
KNOWN_SUM_STEP = 0.05  # where only the sum of the sides is known, and no biases
NEW_AMONG_SUMS = 0.25  # and there a new word's trained direction is worth only this
NEW_CONTEXTS = 0.5  # what a new word's contexts add to its trained direction
NEW_SPELLING = 0.5  # and what its spelling adds
SURE_COUNT = 50  # rarer words count for less in the map to the finished space

# Documents
START_EPOCHS, START_WARMUP = 5, 4  # twice as many gain nothing once matching follows
MATCHING_WHITENING = 0.5  # in full; skip-gram's few strong axes would hide which words match
LONGEST_PASSAGE = 512  # words
LONG_QUANTILE = 0.8  # shorter passages than these are drawn less, by the root of their length
RUN_WORDS, LEAD_WORDS = (15, 81), (6, 30)  # a run is at most half of its passage
LEAD_SHARE = 0.5  # of runs start their passage: titles and openings are the most like queries
REST_SHARE = 0.8  # of the rest is kept, so that no pair comes twice
THINNED_SHARE = 1e-3  # commoner words are thinned, which only saves time
BATCH, TEMPERATURE = 256, 0.22  # colder learns passages by heart, and warmer blurs them
MATCHING_RATE, FIRST_SQUARES = 0.25, 0.1  # a word of the mean weight starts with length 1
PAIRS, MOST_ROUNDS = 1400, 60  # pairs for the root of the passages; more overfit small sets
ENOUGH_STEPS, MOST_BATCHES = 400, 32  # beyond so many steps, each takes several batches
TOPIC_POWER, TOPIC_PRIOR = 0.35, 2  # a word starts with so many passages of the usual likeness
TOPIC_PULL = 0.5  # more helps to classify, and hinders search
UNSEEN_WEIGHT = 0.35  # of what spelling gives; a sure guess then weighs about as a rare word does

# Phrases
PHRASE_COUNT = 5  # rarer pairs reach any score by chance
PHRASE_THRESHOLD = 0.5  # normalised PMI: 0 is chance, 1 is never apart, and "of the" has 0.27

# A word from its contexts
INDUCTION_POWER = 0.75  # of the covariance; undoing it all blows up axes that are mostly noise
COMMON_SHARE = 0.01  # a word with this share of the text counts half, or "of" outweighs the rest

# Change between groups
CONTEXT_WINDOW = 20  # of the contexts that give distances; all of its tokens weigh alike
ORDERED_WINDOW = 3  # of the contexts that are tested; farther tokens add more topic than sense
# Each is a common share and a power, as for induction, and the weakest axis that is raised. Tested
# contexts keep their grammar, which tells senses apart whatever the topic; raising their weak axes
# would flag a changed word's neighbours. Distances drop the grammar, as it follows style too.
CONTEXT_MAPS = ((1, 0.5, 0.7), (1.5e-4, 0.25, 0.01))
USE_POWER = 0.5  # of a context's length, that it is divided by: long ones say more, but not so much
CONTEXT_DIMS, WORDS_PER_AXIS = (8, 100), 30  # a small vocabulary would fill more axes with noise
# The pooled fit. Short texts need many epochs; for long ones, few find most changes.
POOLED_WINDOW, POOLED_BLEND = 20, 0.9  # like `best`'s; GloVe's vectors rank change worse
POOLED_TOKENS, POOLED_EPOCHS = (4e5, 1e6, 2e6), (30, 6, 3)
FEWEST_USES = 10  # on each side, for a test; rarer words are most of what placebos report
TRUSTED_USES = 40  # on each side; with fewer, a distance is mostly chance
LEFT_OUT = 0.1  # the most of the text that asked words may take out of the fit
REFERENCE_WORDS = (30, 200)  # whose mean context is taken off; fewer would take a word's own
REFERENCE_USES = 200  # of each of them, so that none outweighs the rest
ENOUGH_USES, MOST_USES = 500, 20_000  # of a word: on the smaller side, and on both
RUNS = (64, 32, 16)  # in both groups together; fewer are more independent, but show less
RUN_OVERLAP, WORST_OVERLAP = 0.04, 0.12  # runs grow beyond the first, and warn beyond the second
RATIO_FLOOR = 0.25  # added before the logarithm, which gives rare and common words like tails
LEAST_SPREAD = 0.01  # of a word's ratios, which are near 1; one or two units give them none
CHANCE_MARGIN = 2  # words move together, so chance lists are rare but long: count them double

# Aligning
ANCHORS_PER_DIMENSION, LEAST_ANCHORS = 40, 1000  # frequent words; rare ones are noise
