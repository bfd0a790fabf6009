import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.io.ByteArrayInputStream;

/** Sends each METHOD PATH BODY after the URL and the key with the default client, and prints each answer. */
public class Ask {
    public static void main(String[] arguments) throws Exception {
        for (int at = 2; at < arguments.length; at += 3) {
            byte[] body = arguments[at + 2].getBytes();
            // A stream has no known length, so it goes in chunks.
            var publisher = arguments[at + 1].contains("datasets")
                ? BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(body))
                : BodyPublishers.ofByteArray(body);
            var request = HttpRequest.newBuilder(URI.create(arguments[0] + arguments[at + 1]))
                .header("Authorization", "Bearer " + arguments[1])
                .method(arguments[at], publisher)
                .build();
            System.out.println(CLIENT.send(request, BodyHandlers.ofString()).body());
        }
    }

    static final HttpClient CLIENT = HttpClient.newHttpClient();
}
