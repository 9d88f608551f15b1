// Written by `funclearn experiment` from the library's design. Do not edit.

const RECORD = {
  "format": "funclearn-record",
  "version": 1,
  "seed": 1,
};

const MONSTERS = {
  "featureNames": ["friendly", "cheeky", "funny"],
  "featureRange": [1, 5],
  "outcomeRange": [0, 40],
  "learningCards": [[2, 2, 2], [2, 2, 3], [2, 2, 4], [2, 3, 2], [2, 3, 3], [2, 3, 4], [2, 4, 2], [2, 4, 3], [2, 4, 4], [3, 2, 2], [3, 2, 3], [3, 2, 4], [3, 3, 2], [3, 3, 3], [3, 3, 4], [3, 4, 2], [3, 4, 3], [3, 4, 4], [4, 2, 2], [4, 2, 3], [4, 2, 4], [4, 3, 2], [4, 3, 3], [4, 3, 4], [4, 4, 2], [4, 4, 3], [4, 4, 4]],
  "extrapolationCards": [[1, 1, 1], [1, 1, 5], [1, 5, 1], [1, 5, 5], [5, 1, 1], [5, 1, 5], [5, 5, 1], [5, 5, 5]],
  "pairs": [[[2, 3, 3], [5, 3, 3]], [[3, 1, 4], [3, 4, 4]], [[4, 2, 5], [4, 2, 2]], [[5, 1, 2], [1, 5, 2]], [[4, 1, 1], [1, 1, 4]], [[2, 5, 1], [2, 1, 5]], [[1, 2, 4], [5, 2, 2]], [[1, 1, 5], [1, 4, 2]]],
  "trialCounts": {"0": {"recall": 0, "interpolation": 5, "extrapolation": 8}, "1": {"recall": 0, "interpolation": 5, "extrapolation": 8}, "5": {"recall": 5, "interpolation": 5, "extrapolation": 8}, "22": {"recall": 5, "interpolation": 5, "extrapolation": 8}, "27": {"recall": 5, "interpolation": 0, "extrapolation": 8}},
  "estimateCents": [[5, 6], [10, 4], [20, 2]],
  "pairCents": 4,
  "conditions": [{"learning_type": "none", "function_type": "linear", "horizon": 0}, {"learning_type": "none", "function_type": "quadratic", "horizon": 0}, {"learning_type": "active", "function_type": "linear", "horizon": 1}, {"learning_type": "active", "function_type": "quadratic", "horizon": 1}, {"learning_type": "passive", "function_type": "linear", "horizon": 1}, {"learning_type": "passive", "function_type": "quadratic", "horizon": 1}, {"learning_type": "active", "function_type": "linear", "horizon": 5}, {"learning_type": "active", "function_type": "quadratic", "horizon": 5}, {"learning_type": "passive", "function_type": "linear", "horizon": 5}, {"learning_type": "passive", "function_type": "quadratic", "horizon": 5}, {"learning_type": "active", "function_type": "linear", "horizon": 22}, {"learning_type": "active", "function_type": "quadratic", "horizon": 22}, {"learning_type": "passive", "function_type": "linear", "horizon": 22}, {"learning_type": "passive", "function_type": "quadratic", "horizon": 22}, {"learning_type": "active", "function_type": "linear", "horizon": 27}, {"learning_type": "active", "function_type": "quadratic", "horizon": 27}, {"learning_type": "passive", "function_type": "linear", "horizon": 27}, {"learning_type": "passive", "function_type": "quadratic", "horizon": 27}],
  "tests": ["estimates", "pairs"],
  "outcomes": {"linear": {"1,1,1": 0, "1,1,2": 1, "1,1,3": 2, "1,1,4": 3, "1,1,5": 4, "1,2,1": 3, "1,2,2": 4, "1,2,3": 5, "1,2,4": 6, "1,2,5": 7, "1,3,1": 6, "1,3,2": 7, "1,3,3": 8, "1,3,4": 9, "1,3,5": 10, "1,4,1": 9, "1,4,2": 10, "1,4,3": 11, "1,4,4": 12, "1,4,5": 13, "1,5,1": 12, "1,5,2": 13, "1,5,3": 14, "1,5,4": 15, "1,5,5": 16, "2,1,1": 6, "2,1,2": 7, "2,1,3": 8, "2,1,4": 9, "2,1,5": 10, "2,2,1": 9, "2,2,2": 10, "2,2,3": 11, "2,2,4": 12, "2,2,5": 13, "2,3,1": 12, "2,3,2": 13, "2,3,3": 14, "2,3,4": 15, "2,3,5": 16, "2,4,1": 15, "2,4,2": 16, "2,4,3": 17, "2,4,4": 18, "2,4,5": 19, "2,5,1": 18, "2,5,2": 19, "2,5,3": 20, "2,5,4": 21, "2,5,5": 22, "3,1,1": 12, "3,1,2": 13, "3,1,3": 14, "3,1,4": 15, "3,1,5": 16, "3,2,1": 15, "3,2,2": 16, "3,2,3": 17, "3,2,4": 18, "3,2,5": 19, "3,3,1": 18, "3,3,2": 19, "3,3,3": 20, "3,3,4": 21, "3,3,5": 22, "3,4,1": 21, "3,4,2": 22, "3,4,3": 23, "3,4,4": 24, "3,4,5": 25, "3,5,1": 24, "3,5,2": 25, "3,5,3": 26, "3,5,4": 27, "3,5,5": 28, "4,1,1": 18, "4,1,2": 19, "4,1,3": 20, "4,1,4": 21, "4,1,5": 22, "4,2,1": 21, "4,2,2": 22, "4,2,3": 23, "4,2,4": 24, "4,2,5": 25, "4,3,1": 24, "4,3,2": 25, "4,3,3": 26, "4,3,4": 27, "4,3,5": 28, "4,4,1": 27, "4,4,2": 28, "4,4,3": 29, "4,4,4": 30, "4,4,5": 31, "4,5,1": 30, "4,5,2": 31, "4,5,3": 32, "4,5,4": 33, "4,5,5": 34, "5,1,1": 24, "5,1,2": 25, "5,1,3": 26, "5,1,4": 27, "5,1,5": 28, "5,2,1": 27, "5,2,2": 28, "5,2,3": 29, "5,2,4": 30, "5,2,5": 31, "5,3,1": 30, "5,3,2": 31, "5,3,3": 32, "5,3,4": 33, "5,3,5": 34, "5,4,1": 33, "5,4,2": 34, "5,4,3": 35, "5,4,4": 36, "5,4,5": 37, "5,5,1": 36, "5,5,2": 37, "5,5,3": 38, "5,5,4": 39, "5,5,5": 40}, "quadratic": {"1,1,1": 24, "1,1,2": 25, "1,1,3": 26, "1,1,4": 27, "1,1,5": 28, "1,2,1": 27, "1,2,2": 28, "1,2,3": 29, "1,2,4": 30, "1,2,5": 31, "1,3,1": 30, "1,3,2": 31, "1,3,3": 32, "1,3,4": 33, "1,3,5": 34, "1,4,1": 33, "1,4,2": 34, "1,4,3": 35, "1,4,4": 36, "1,4,5": 37, "1,5,1": 36, "1,5,2": 37, "1,5,3": 38, "1,5,4": 39, "1,5,5": 40, "2,1,1": 21, "2,1,2": 22, "2,1,3": 23, "2,1,4": 24, "2,1,5": 25, "2,2,1": 24, "2,2,2": 25, "2,2,3": 26, "2,2,4": 27, "2,2,5": 28, "2,3,1": 27, "2,3,2": 28, "2,3,3": 29, "2,3,4": 30, "2,3,5": 31, "2,4,1": 30, "2,4,2": 31, "2,4,3": 32, "2,4,4": 33, "2,4,5": 34, "2,5,1": 33, "2,5,2": 34, "2,5,3": 35, "2,5,4": 36, "2,5,5": 37, "3,1,1": 16, "3,1,2": 17, "3,1,3": 18, "3,1,4": 19, "3,1,5": 20, "3,2,1": 19, "3,2,2": 20, "3,2,3": 21, "3,2,4": 22, "3,2,5": 23, "3,3,1": 22, "3,3,2": 23, "3,3,3": 24, "3,3,4": 25, "3,3,5": 26, "3,4,1": 25, "3,4,2": 26, "3,4,3": 27, "3,4,4": 28, "3,4,5": 29, "3,5,1": 28, "3,5,2": 29, "3,5,3": 30, "3,5,4": 31, "3,5,5": 32, "4,1,1": 9, "4,1,2": 10, "4,1,3": 11, "4,1,4": 12, "4,1,5": 13, "4,2,1": 12, "4,2,2": 13, "4,2,3": 14, "4,2,4": 15, "4,2,5": 16, "4,3,1": 15, "4,3,2": 16, "4,3,3": 17, "4,3,4": 18, "4,3,5": 19, "4,4,1": 18, "4,4,2": 19, "4,4,3": 20, "4,4,4": 21, "4,4,5": 22, "4,5,1": 21, "4,5,2": 22, "4,5,3": 23, "4,5,4": 24, "4,5,5": 25, "5,1,1": 0, "5,1,2": 1, "5,1,3": 2, "5,1,4": 3, "5,1,5": 4, "5,2,1": 3, "5,2,2": 4, "5,2,3": 5, "5,2,4": 6, "5,2,5": 7, "5,3,1": 6, "5,3,2": 7, "5,3,3": 8, "5,3,4": 9, "5,3,5": 10, "5,4,1": 9, "5,4,2": 10, "5,4,3": 11, "5,4,4": 12, "5,4,5": 13, "5,5,1": 12, "5,5,2": 13, "5,5,3": 14, "5,5,4": 15, "5,5,5": 16}},
};

const CONFIDENCE = {
  "scale": [0, 25],
  "ratingRange": [0, 10],
  "predictAbove": 5,
  "trials": [{"trial": 1, "pairs": [[6, 14], [10, 0], [14, 14]], "asked": [4, 11, 16]}, {"trial": 2, "pairs": [[6, 6], [10, 10], [14, 14]], "asked": [2, 11, 18]}, {"trial": 3, "pairs": [[4, 5], [8, 15], [12, 15], [16, 5]], "asked": [2, 10, 18]}, {"trial": 4, "pairs": [[4, 2], [7, 2], [10, 19], [13, 15]], "asked": [2, 9, 15]}, {"trial": 5, "pairs": [[4, 14], [7, 10], [10, 16], [13, 4]], "asked": [2, 9, 15]}, {"trial": 6, "pairs": [[5, 17], [7, 13], [9, 10], [11, 10], [13, 7], [15, 3]], "asked": [4, 10, 16]}, {"trial": 7, "pairs": [[3, 1], [5, 1], [7, 1], [9, 1], [11, 2], [13, 4], [15, 7], [17, 12]], "asked": [1, 10, 19]}, {"trial": 8, "pairs": [[5, 5], [6, 6], [7, 7], [8, 8], [9, 0], [11, 5], [12, 1], [13, 1], [14, 12], [15, 9]], "asked": [4, 10, 16]}, {"trial": 9, "pairs": [[5, 1], [6, 9], [7, 15], [8, 19], [9, 2], [11, 2], [12, 19], [13, 15], [14, 9], [15, 1]], "asked": [4, 10, 16]}, {"trial": 10, "pairs": [[5, 18], [6, 18], [7, 14], [8, 8], [9, 10], [11, 6], [12, 4], [13, 4], [14, 3], [15, 2]], "asked": [3, 10, 17]}, {"trial": 11, "pairs": [[5, 12], [6, 7], [7, 4], [8, 2], [9, 1], [11, 1], [12, 2], [13, 4], [14, 7], [15, 12]], "asked": [4, 10, 16]}, {"trial": 12, "pairs": [[5, 16], [6, 13], [7, 11], [8, 10], [9, 10], [11, 10], [12, 10], [13, 9], [14, 7], [15, 4]], "asked": [4, 10, 16]}],
};

const ASSIGNMENTS = {
  "1": {"learning_type": "active", "function_type": "linear", "horizon": 5, "first_test": "pairs", "shuffle": 3597370013},
  "2": {"learning_type": "passive", "function_type": "quadratic", "horizon": 22, "first_test": "estimates", "shuffle": 2389953117},
  "3": {"learning_type": "passive", "function_type": "linear", "horizon": 1, "first_test": "pairs", "shuffle": 2758633283},
  "4": {"learning_type": "active", "function_type": "quadratic", "horizon": 27, "first_test": "estimates", "shuffle": 798461332},
  "5": {"learning_type": "passive", "function_type": "linear", "horizon": 27, "first_test": "pairs", "shuffle": 4262941495},
  "6": {"learning_type": "active", "function_type": "quadratic", "horizon": 1, "first_test": "estimates", "shuffle": 3693442217},
  "7": {"learning_type": "none", "function_type": "linear", "horizon": 0, "first_test": "estimates", "shuffle": 519218423},
  "8": {"learning_type": "passive", "function_type": "quadratic", "horizon": 5, "first_test": "pairs", "shuffle": 1428914940},
  "9": {"learning_type": "active", "function_type": "linear", "horizon": 22, "first_test": "pairs", "shuffle": 3098751935},
  "10": {"learning_type": "passive", "function_type": "linear", "horizon": 5, "first_test": "estimates", "shuffle": 3054545392},
  "11": {"learning_type": "none", "function_type": "quadratic", "horizon": 0, "first_test": "pairs", "shuffle": 4021981694},
  "12": {"learning_type": "active", "function_type": "quadratic", "horizon": 22, "first_test": "pairs", "shuffle": 1812935760},
  "13": {"learning_type": "active", "function_type": "linear", "horizon": 27, "first_test": "estimates", "shuffle": 3564976157},
  "14": {"learning_type": "passive", "function_type": "quadratic", "horizon": 1, "first_test": "estimates", "shuffle": 2878940486},
  "15": {"learning_type": "passive", "function_type": "quadratic", "horizon": 27, "first_test": "pairs", "shuffle": 1302957833},
  "16": {"learning_type": "passive", "function_type": "linear", "horizon": 22, "first_test": "estimates", "shuffle": 2523639487},
  "17": {"learning_type": "active", "function_type": "quadratic", "horizon": 5, "first_test": "estimates", "shuffle": 3790218447},
  "18": {"learning_type": "active", "function_type": "linear", "horizon": 1, "first_test": "pairs", "shuffle": 3634390238},
  "19": {"learning_type": "active", "function_type": "linear", "horizon": 22, "first_test": "estimates", "shuffle": 2170177484},
  "20": {"learning_type": "passive", "function_type": "quadratic", "horizon": 1, "first_test": "pairs", "shuffle": 2529745435},
  "21": {"learning_type": "passive", "function_type": "linear", "horizon": 27, "first_test": "estimates", "shuffle": 148287311},
  "22": {"learning_type": "active", "function_type": "quadratic", "horizon": 5, "first_test": "pairs", "shuffle": 1042560247},
  "23": {"learning_type": "passive", "function_type": "quadratic", "horizon": 22, "first_test": "pairs", "shuffle": 3424825164},
  "24": {"learning_type": "active", "function_type": "linear", "horizon": 1, "first_test": "estimates", "shuffle": 1779465077},
  "25": {"learning_type": "none", "function_type": "quadratic", "horizon": 0, "first_test": "estimates", "shuffle": 743061131},
  "26": {"learning_type": "active", "function_type": "quadratic", "horizon": 27, "first_test": "pairs", "shuffle": 2357072732},
  "27": {"learning_type": "passive", "function_type": "linear", "horizon": 5, "first_test": "pairs", "shuffle": 3019537080},
  "28": {"learning_type": "passive", "function_type": "quadratic", "horizon": 5, "first_test": "estimates", "shuffle": 2896894583},
  "29": {"learning_type": "none", "function_type": "linear", "horizon": 0, "first_test": "pairs", "shuffle": 1609337218},
  "30": {"learning_type": "active", "function_type": "linear", "horizon": 27, "first_test": "pairs", "shuffle": 1885325845},
  "31": {"learning_type": "passive", "function_type": "linear", "horizon": 1, "first_test": "estimates", "shuffle": 2183675139},
  "32": {"learning_type": "active", "function_type": "quadratic", "horizon": 22, "first_test": "estimates", "shuffle": 3343385573},
  "33": {"learning_type": "passive", "function_type": "quadratic", "horizon": 27, "first_test": "estimates", "shuffle": 2237413466},
  "34": {"learning_type": "active", "function_type": "linear", "horizon": 5, "first_test": "estimates", "shuffle": 1689017771},
  "35": {"learning_type": "passive", "function_type": "linear", "horizon": 22, "first_test": "pairs", "shuffle": 2103217655},
  "36": {"learning_type": "active", "function_type": "quadratic", "horizon": 1, "first_test": "pairs", "shuffle": 127023503},
};
