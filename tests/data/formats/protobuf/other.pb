
abchi 