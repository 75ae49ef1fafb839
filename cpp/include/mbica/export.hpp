#pragma once

// Marks what a shared build exports.
#define MBICA_API __attribute__((visibility("default")))
