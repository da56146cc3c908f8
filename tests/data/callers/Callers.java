/** score() does three parts of its work for heavy() and one for light(). */
public class Callers {
    static long total;

    static long score(int steps) {
        long x = total;
        for (int i = 0; i < steps; i++) x = (x ^ x >> 13) * 31 + i;
        return x;
    }

    static void heavy() {
        total = score(12000000);
    }

    static void light() {
        total = score(4000000);
    }

    public static void main(String[] args) {
        for (int round = 0; round < Integer.parseInt(args[0]); round++) {
            if (round == 15) System.out.println("warm");
            heavy();
            light();
        }
    }
}
