"""How `memory_budget` is shared out. Stages run one after the other, so each may use it all."""

#: The budget is at most this share of the free memory. The rest is for tiles and fragmentation.
OF_FREE_MEMORY = 0.7


class Share:
    """The share of the budget that each array may take."""

    #: Tuning: a sample's Gram matrix, beside its spectrum; and its dense rows, in eight copies.
    SAMPLE_GRAM = 0.2
    SAMPLE_ROWS = 0.1
    #: The exact solver: the whole Gram matrix, which is factored in place.
    WHOLE_GRAM = 0.8
    #: Conjugate gradients: the landmarks' features and one block, beside the preconditioner.
    PRECONDITIONER = 0.6
    PRODUCT_BLOCK = 0.2
    #: Gauss–Seidel: each of the two blocks in use, and those held for their transposes.
    SWEEP_BLOCK = 0.15
    HELD_BLOCKS = 0.7
    #: Nyström: all landmark-by-landmark matrices together, and one block of features.
    LANDMARK_SQUARES = 0.7
    FEATURE_BLOCK = 0.1
    #: Learning a process: a batch's Gram matrix, beside its inverse and what the gradient keeps.
    EVALUATION_GRAM = 0.14
    #: The local solver: the block at work, and those that keep their factors between passes.
    BLOCK_AT_WORK = 0.4
    KEPT_BLOCKS = 0.5
    #: Predicting: the factors that a process keeps for its variances. A model has two processes.
    KEPT_FACTORS = 0.4
