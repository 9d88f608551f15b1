// Written by `funclearn experiment` from the library's design. Do not edit.

const RECORD = {
  "format": "funclearn-record",
  "version": 3,
  "seed": 1,
  "design": null,
};

const STUDY = {
  "tasks": ["monsters", "confidence"],
  "consent": null,
  "datapipe": null,
};

const MONSTERS = {
  "featureNames": ["friendly", "cheeky", "funny"],
  "featureRange": [1, 5],
  "outcomeRange": [0, 40],
  "learningCards": [[2, 2, 2], [2, 2, 3], [2, 2, 4], [2, 3, 2], [2, 3, 3], [2, 3, 4], [2, 4, 2], [2, 4, 3], [2, 4, 4], [3, 2, 2], [3, 2, 3], [3, 2, 4], [3, 3, 2], [3, 3, 3], [3, 3, 4], [3, 4, 2], [3, 4, 3], [3, 4, 4], [4, 2, 2], [4, 2, 3], [4, 2, 4], [4, 3, 2], [4, 3, 3], [4, 3, 4], [4, 4, 2], [4, 4, 3], [4, 4, 4]],
  "extrapolationCards": [[1, 1, 1], [1, 1, 5], [1, 5, 1], [1, 5, 5], [5, 1, 1], [5, 1, 5], [5, 5, 1], [5, 5, 5]],
  "pairs": [[[4, 2, 2], [3, 4, 4]], [[3, 2, 2], [2, 4, 4]], [[1, 4, 1], [2, 1, 2]], [[2, 2, 2], [3, 1, 1]], [[1, 1, 4], [2, 1, 1]], [[3, 2, 2], [2, 2, 2]], [[2, 3, 2], [2, 2, 2]], [[2, 2, 3], [2, 2, 2]]],
  "trialCounts": {"0": {"recall": 0, "interpolation": 10, "extrapolation": 8}, "1": {"recall": 1, "interpolation": 9, "extrapolation": 8}, "5": {"recall": 5, "interpolation": 5, "extrapolation": 8}, "22": {"recall": 5, "interpolation": 5, "extrapolation": 8}, "27": {"recall": 10, "interpolation": 0, "extrapolation": 8}},
  "estimateCents": [[5, 6], [10, 4], [20, 2]],
  "pairCents": 4,
  "currency": "USD",
  "cells": [{"learning_type": "none", "function_type": "linear", "horizon": 0, "first_test": "estimates"}, {"learning_type": "none", "function_type": "linear", "horizon": 0, "first_test": "pairs"}, {"learning_type": "none", "function_type": "quadratic", "horizon": 0, "first_test": "estimates"}, {"learning_type": "none", "function_type": "quadratic", "horizon": 0, "first_test": "pairs"}, {"learning_type": "active", "function_type": "linear", "horizon": 1, "first_test": "estimates"}, {"learning_type": "active", "function_type": "linear", "horizon": 1, "first_test": "pairs"}, {"learning_type": "active", "function_type": "quadratic", "horizon": 1, "first_test": "estimates"}, {"learning_type": "active", "function_type": "quadratic", "horizon": 1, "first_test": "pairs"}, {"learning_type": "passive", "function_type": "linear", "horizon": 1, "first_test": "estimates"}, {"learning_type": "passive", "function_type": "linear", "horizon": 1, "first_test": "pairs"}, {"learning_type": "passive", "function_type": "quadratic", "horizon": 1, "first_test": "estimates"}, {"learning_type": "passive", "function_type": "quadratic", "horizon": 1, "first_test": "pairs"}, {"learning_type": "active", "function_type": "linear", "horizon": 5, "first_test": "estimates"}, {"learning_type": "active", "function_type": "linear", "horizon": 5, "first_test": "pairs"}, {"learning_type": "active", "function_type": "quadratic", "horizon": 5, "first_test": "estimates"}, {"learning_type": "active", "function_type": "quadratic", "horizon": 5, "first_test": "pairs"}, {"learning_type": "passive", "function_type": "linear", "horizon": 5, "first_test": "estimates"}, {"learning_type": "passive", "function_type": "linear", "horizon": 5, "first_test": "pairs"}, {"learning_type": "passive", "function_type": "quadratic", "horizon": 5, "first_test": "estimates"}, {"learning_type": "passive", "function_type": "quadratic", "horizon": 5, "first_test": "pairs"}, {"learning_type": "active", "function_type": "linear", "horizon": 22, "first_test": "estimates"}, {"learning_type": "active", "function_type": "linear", "horizon": 22, "first_test": "pairs"}, {"learning_type": "active", "function_type": "quadratic", "horizon": 22, "first_test": "estimates"}, {"learning_type": "active", "function_type": "quadratic", "horizon": 22, "first_test": "pairs"}, {"learning_type": "passive", "function_type": "linear", "horizon": 22, "first_test": "estimates"}, {"learning_type": "passive", "function_type": "linear", "horizon": 22, "first_test": "pairs"}, {"learning_type": "passive", "function_type": "quadratic", "horizon": 22, "first_test": "estimates"}, {"learning_type": "passive", "function_type": "quadratic", "horizon": 22, "first_test": "pairs"}, {"learning_type": "passive", "function_type": "linear", "horizon": 27, "first_test": "estimates"}, {"learning_type": "passive", "function_type": "linear", "horizon": 27, "first_test": "pairs"}, {"learning_type": "passive", "function_type": "quadratic", "horizon": 27, "first_test": "estimates"}, {"learning_type": "passive", "function_type": "quadratic", "horizon": 27, "first_test": "pairs"}],
  "paperFunctions": ["linear", "quadratic"],
  "outcomes": {"linear": {"2,2,2": 10, "2,2,3": 11, "2,2,4": 12, "2,3,2": 13, "2,3,3": 14, "2,3,4": 15, "2,4,2": 16, "2,4,3": 17, "2,4,4": 18, "3,2,2": 16, "3,2,3": 17, "3,2,4": 18, "3,3,2": 19, "3,3,3": 20, "3,3,4": 21, "3,4,2": 22, "3,4,3": 23, "3,4,4": 24, "4,2,2": 22, "4,2,3": 23, "4,2,4": 24, "4,3,2": 25, "4,3,3": 26, "4,3,4": 27, "4,4,2": 28, "4,4,3": 29, "4,4,4": 30, "1,1,1": 0, "1,1,5": 4, "1,5,1": 12, "1,5,5": 16, "5,1,1": 24, "5,1,5": 28, "5,5,1": 36, "5,5,5": 40, "1,4,1": 9, "2,1,2": 7, "3,1,1": 12, "1,1,4": 3, "2,1,1": 6, "2,2,1": 9, "4,1,1": 18, "1,2,2": 4, "1,3,1": 6, "1,2,1": 3, "1,1,3": 2, "1,1,2": 1}, "quadratic": {"2,2,2": 25, "2,2,3": 26, "2,2,4": 27, "2,3,2": 28, "2,3,3": 29, "2,3,4": 30, "2,4,2": 31, "2,4,3": 32, "2,4,4": 33, "3,2,2": 20, "3,2,3": 21, "3,2,4": 22, "3,3,2": 23, "3,3,3": 24, "3,3,4": 25, "3,4,2": 26, "3,4,3": 27, "3,4,4": 28, "4,2,2": 13, "4,2,3": 14, "4,2,4": 15, "4,3,2": 16, "4,3,3": 17, "4,3,4": 18, "4,4,2": 19, "4,4,3": 20, "4,4,4": 21, "1,1,1": 24, "1,1,5": 28, "1,5,1": 36, "1,5,5": 40, "5,1,1": 0, "5,1,5": 4, "5,5,1": 12, "5,5,5": 16, "1,4,1": 33, "2,1,2": 22, "3,1,1": 16, "1,1,4": 27, "2,1,1": 21, "2,2,1": 24, "4,1,1": 9, "1,2,2": 28, "1,3,1": 30, "1,2,1": 27, "1,1,3": 26, "1,1,2": 25}},
};

const CONFIDENCE = {
  "scale": [0, 25],
  "ratingRange": [0, 10],
  "predictAbove": 5,
  "trials": [{"trial": 1, "pairs": [[6, 14], [10, 0], [14, 14]], "asked": [4, 11, 16]}, {"trial": 2, "pairs": [[6, 6], [10, 10], [14, 14]], "asked": [2, 11, 18]}, {"trial": 3, "pairs": [[4, 5], [8, 15], [12, 15], [16, 5]], "asked": [2, 10, 18]}, {"trial": 4, "pairs": [[4, 2], [7, 2], [10, 19], [13, 15]], "asked": [2, 9, 15]}, {"trial": 5, "pairs": [[4, 14], [7, 10], [10, 16], [13, 4]], "asked": [2, 9, 15]}, {"trial": 6, "pairs": [[5, 17], [7, 13], [9, 10], [11, 10], [13, 7], [15, 3]], "asked": [4, 10, 16]}, {"trial": 7, "pairs": [[3, 1], [5, 1], [7, 1], [9, 1], [11, 2], [13, 4], [15, 7], [17, 12]], "asked": [1, 10, 19]}, {"trial": 8, "pairs": [[5, 5], [6, 6], [7, 7], [8, 8], [9, 0], [11, 5], [12, 1], [13, 1], [14, 12], [15, 9]], "asked": [4, 10, 16]}, {"trial": 9, "pairs": [[5, 1], [6, 9], [7, 15], [8, 19], [9, 2], [11, 2], [12, 19], [13, 15], [14, 9], [15, 1]], "asked": [4, 10, 16]}, {"trial": 10, "pairs": [[5, 18], [6, 18], [7, 14], [8, 8], [9, 10], [11, 6], [12, 4], [13, 4], [14, 3], [15, 2]], "asked": [3, 10, 17]}, {"trial": 11, "pairs": [[5, 12], [6, 7], [7, 4], [8, 2], [9, 1], [11, 1], [12, 2], [13, 4], [14, 7], [15, 12]], "asked": [4, 10, 16]}, {"trial": 12, "pairs": [[5, 16], [6, 13], [7, 11], [8, 10], [9, 10], [11, 10], [12, 10], [13, 9], [14, 7], [15, 4]], "asked": [4, 10, 16]}],
};

const ASSIGNMENTS = {
  "1": [13, 939657400],
  "2": [26, 1973981854],
  "3": [9, 1244602557],
  "4": [6, 92297581],
  "5": [0, 3597370013],
  "6": [31, 2389953117],
  "7": [21, 2758633283],
  "8": [18, 798461332],
  "9": [3, 4262941495],
  "10": [24, 3693442217],
  "11": [14, 519218423],
  "12": [28, 1428914940],
  "13": [11, 3098751935],
  "14": [23, 3054545392],
  "15": [4, 4021981694],
  "16": [17, 1812935760],
  "17": [20, 3564976157],
  "18": [19, 2878940486],
  "19": [8, 1302957833],
  "20": [7, 2523639487],
  "21": [30, 3790218447],
  "22": [1, 3634390238],
  "23": [27, 2170177484],
  "24": [12, 2529745435],
  "25": [29, 148287311],
  "26": [10, 1042560247],
  "27": [15, 3424825164],
  "28": [2, 1779465077],
  "29": [25, 743061131],
  "30": [5, 2357072732],
  "31": [16, 3019537080],
  "32": [22, 2896894583],
  "33": [27, 3475229412],
  "34": [12, 2227706264],
  "35": [7, 2411013670],
  "36": [8, 1830045534],
};
