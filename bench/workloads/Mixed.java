// Usage: java Mixed ROUNDS. Arithmetic on objects, a sort with a comparator, and a map of strings.
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

public class Mixed {
    static final class Body {
        double x, y, vx, vy;
    }

    static void attract(List<Body> bodies) {
        for (Body body : bodies) {
            for (Body other : bodies) {
                double dx = other.x - body.x, dy = other.y - body.y;
                double square = dx * dx + dy * dy + 0.1, pull = 0.01 / (square * Math.sqrt(square));
                body.vx += dx * pull;
                body.vy += dy * pull;
            }
        }
        for (Body body : bodies) {
            body.x += body.vx;
            body.y += body.vy;
        }
    }

    static int countWords(int round) {
        Map<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < 20000; i++)
            counts.merge("word" + (i * 7919 + round) % 5003, 1, Integer::sum);
        List<String> words = new ArrayList<>(counts.keySet());
        words.sort(Comparator.comparing((String word) -> counts.get(word)).thenComparing(w -> w));
        return words.get(0).length();
    }

    public static void main(String[] arguments) {
        List<Body> bodies = new ArrayList<>();
        for (int i = 0; i < 600; i++) {
            Body body = new Body();
            body.x = i % 25;
            body.y = i / 25;
            bodies.add(body);
        }
        int letters = 0;
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--) {
            attract(bodies);
            letters += countWords(round);
        }
        System.out.println(letters + " " + bodies.get(0).x);
    }
}
