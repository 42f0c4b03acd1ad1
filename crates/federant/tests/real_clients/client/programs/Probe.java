import com.google.auth.ServiceAccountSigner;
import com.google.auth.oauth2.GoogleCredentials;
import com.google.auth.oauth2.IdTokenProvider;
import java.util.Base64;
import java.util.List;

/** Prints what Google's Java library gets from its default credentials. */
public class Probe {
  public static void main(String[] arguments) throws Exception {
    var credentials = GoogleCredentials.getApplicationDefault();
    System.out.println("access " + credentials.refreshAccessToken().getTokenValue());
    var options = List.of(IdTokenProvider.Option.FORMAT_FULL);
    var token = ((IdTokenProvider) credentials).idTokenWithAudience("https://app.example", options);
    System.out.println("id " + token.getTokenValue());
    var signer = (ServiceAccountSigner) credentials;
    System.out.println("signature " + Base64.getEncoder().encodeToString(signer.sign(new byte[1])));
    System.out.println("email " + signer.getAccount());
  }
}
