import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

// Hot enough to be compiled, with what makes a JVM patch its code and take faults: threads,
// garbage, calls whose receiver changes, null pointers and a stack overflow.
public class Busy {
    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    static long churn(int seed) {
        long sum = 0;
        List<Object> kept = new ArrayList<>();
        for (int i = 0; i < 400_000; i++) {
            Object item = i % 50_000 == 49_999 ? null : i < 300_000 ? (Object) (i * seed) : "s" + i;
            try {
                sum += item.hashCode() + (long) Math.sqrt(i);
            } catch (NullPointerException expected) {
                kept.clear();
            }
            kept.add(item);
        }
        return sum;
    }

    public static void main(String[] arguments) {
        System.out.println(IntStream.range(1, 5).parallel().mapToLong(Busy::churn).sum());
        try {
            descend(0);
        } catch (StackOverflowError expected) {
            System.exit(3);
        }
    }
}
