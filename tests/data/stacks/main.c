void mill(void);
int main(void) { mill(); return 0; }
