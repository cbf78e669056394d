#include "timing/random.h"

/* Part of the seeded sequences, so neither the words nor their order may change. */
static const char WORDS[256][9] = {
    "account", "acorn",   "address", "amber",   "anchor",   "apple",   "arrow",   "autumn",  "badge",   "baker",
    "balance", "bamboo",  "banner",  "barley",  "basket",   "beach",   "bell",    "berry",   "bicycle", "blanket",
    "blue",    "board",   "border",  "bottle",  "branch",   "bread",   "brick",   "bridge",  "bright",  "bronze",
    "brook",   "brush",   "bucket",  "button",  "cabin",    "cable",   "camera",  "candle",  "canvas",  "captain",
    "carpet",  "castle",  "cedar",   "chair",   "chalk",    "channel", "cherry",  "circle",  "city",    "clay",
    "clever",  "cliff",   "clock",   "cloud",   "coast",    "coffee",  "copper",  "coral",   "corner",  "cotton",
    "country", "crane",   "cream",   "crystal", "curtain",  "dance",   "dawn",    "delta",   "desert",  "diamond",
    "dinner",  "dolphin", "door",    "dragon",  "dream",    "drum",    "eagle",   "early",   "earth",   "echo",
    "engine",  "evening", "fabric",  "falcon",  "farm",     "feather", "fence",   "ferry",   "field",   "finger",
    "flag",    "flame",   "flower",  "forest",  "fountain", "fox",     "frame",   "fresh",   "friend",  "frost",
    "garden",  "gate",    "gentle",  "ginger",  "glass",    "glove",   "gold",    "grain",   "granite", "grape",
    "guitar",  "hammer",  "harbour", "harvest", "hazel",    "heavy",   "helmet",  "hill",    "honey",   "horse",
    "hotel",   "house",   "island",  "ivory",   "jacket",   "jewel",   "journey", "jungle",  "kettle",  "kitchen",
    "ladder",  "lake",    "lantern", "leaf",    "leather",  "lemon",   "letter",  "library", "light",   "linen",
    "lion",    "little",  "machine", "magnet",  "maple",    "marble",  "market",  "meadow",  "melon",   "metal",
    "mirror",  "monkey",  "moon",    "morning", "mountain", "music",   "narrow",  "needle",  "night",   "north",
    "number",  "ocean",   "office",  "olive",   "orange",   "orchard", "otter",   "package", "paint",   "palace",
    "paper",   "parcel",  "pearl",   "pebble",  "pencil",   "pepper",  "piano",   "picture", "pillow",  "pilot",
    "planet",  "pocket",  "pond",    "purple",  "puzzle",   "quick",   "quiet",   "rabbit",  "radio",   "rain",
    "raven",   "ribbon",  "river",   "road",    "rocket",   "roof",    "rope",    "round",   "saddle",  "sailor",
    "salt",    "sand",    "school",  "season",  "shadow",   "shell",   "shelter", "signal",  "silk",    "silver",
    "simple",  "smooth",  "snow",    "south",   "spice",    "spring",  "square",  "stable",  "star",    "station",
    "steel",   "stone",   "storm",   "street",  "sugar",    "summer",  "table",   "temple",  "thunder", "ticket",
    "tiger",   "timber",  "tower",   "train",   "travel",   "tulip",   "tunnel",  "turtle",  "valley",  "velvet",
    "village", "violet",  "wagon",   "walnut",  "warm",     "water",   "wheat",   "wheel",   "willow",  "window",
    "winter",  "wolf",    "wool",    "yellow",  "young",    "zebra"};

const char *bb_random_word(bb_random *random) { return WORDS[bb_random_uniform(random, 255)]; }
