"""The cycle schedule and the limits. Changing a number here changes receipts, so change `FINGERPRINT` too."""

FINGERPRINT = "python-ast/1"

# Known from the source, and charged a basic block at a time.
NODE = 1
ITERATION = 4
CALL = 10
FORMATTED_VALUE = 10
FUNCTION = 10
GENERATOR = 60
IMPORT = 20
EXCEPT = 20
CLASS = 150

# Charged while running. Each item of a collection that an operation visits costs one cycle.
GUARDED_OPERATION = 4
NATIVE_CALL = 10
NESTED_ITEM = 4
LAZY_ITEM = 15
NESTED_CONTAINER = 40
BYTES_PER_CYCLE = 8
ITEMS_MOVED_PER_CYCLE = 64
ENCODING = 40
PATTERN_CHARACTER = 50
MATCH_STEPS_PER_CYCLE = 4
ENUM_MEMBER = 150
GENERATED_CLASS = 2_000
GENERATED_FIELD = 200
TOO_MANY_CALLS = 5_000
SUGGESTION = 1_000
OWN_MODULE = 200
OWN_IMPORT = 60
SDK_FRAME = 2_000

SHORT_TEXT = 128
SMALL_INT_BITS = 256
MAX_INT_BITS = 4_096
MAX_LENGTH = 2**23
MAX_DATA_DEPTH = 64
MAX_FUNCTION_DEPTH = 200
MAX_MODULE_DEPTH = 50

# Work that this schedule has no price for. Past these bounds it would stall the node, so the gas runs out.
MAX_UNPAID = 2**24
UNPAID_CONTAINER = 16
MAX_UNPAID_DEPTH = 2_000
MAX_STACK = 2_800
MAX_KEY_ITEMS = 2**26
MAX_KEY_DEPTH = 10_000
